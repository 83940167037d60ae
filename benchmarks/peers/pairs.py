"""A model without its unavailable actions, which a peer should not have to pay for."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats, Ints


class Pairs(NamedTuple):
    """An entry or a row for each available state-action pair, in the order of the states."""

    P: csr_matrix
    R: Floats
    state: Ints
    action: Ints


def available_pairs(mdp: MDP) -> Pairs:
    """The pairs of `mdp`, with the 32-bit indices that SciPy is fastest on."""
    P, R = mdp.to_arrays(sparse=True)
    available = R > -np.inf
    P = P[np.flatnonzero(available)]
    compact = csr_matrix((P.data, P.indices.astype(np.int32), P.indptr.astype(np.int32)), P.shape)
    return Pairs(compact, R[available], *np.nonzero(available))
