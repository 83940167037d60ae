"""SciPy's `dijkstra`, on deterministic models."""

from functools import partial

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from benchmarks.peers.pairs import available_pairs
from benchmarks.timing import Timed, timed_warm
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats


def shortest_paths(mdp: MDP) -> Timed[Floats]:
    """The values of a model whose steps cost something at gamma 1, or else whose only reward is 1 at its end.

    Only the search is timed. Its graph is reversed beforehand, and holds no loop and no edge twice.
    """
    P, R, state, _ = available_pairs(mdp)
    lengths = -R if mdp.gamma == 1 else np.ones(len(R))
    moves = np.flatnonzero(P.indices != state)
    moves = moves[np.argsort(lengths[moves])]
    edges = P.indices[moves].astype(np.int64) * mdp.n_states + state[moves]
    moves = moves[np.unique(edges, return_index=True)[1]]
    backwards = csr_matrix((lengths[moves], (P.indices[moves], state[moves])), (mdp.n_states,) * 2)
    ends = np.flatnonzero(~mdp.live & (np.diff(backwards.indptr) > 0))
    run = timed_warm(partial(dijkstra, backwards, indices=ends, min_only=True))
    values = -run.answer if mdp.gamma == 1 else mdp.gamma ** (run.answer - 1)
    return Timed(run.seconds, np.where(mdp.live, values, 0.0))
