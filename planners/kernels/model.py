"""The form in which compiled code sees a model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from planners.kernels.jit import inlined

EPS = float(np.finfo(np.float64).eps)
MAX_OUTCOMES = 750_000_000  # kernels index in 32 bits, and packing takes four entries an outcome and a row


class Model(NamedTuple):
    """A table of outcomes in which states may differ in their number of actions.

    A *row* is one action of one state: state `s` has rows `first_row[s]` up to `first_row[s + 1]`,
    and inside the solvers a policy is one row for each state. The other fields are as in `MDP` and
    `Outcomes`. Every array is read-only, so that each kernel is compiled once.
    """

    first_row: NDArray[np.int64]
    offsets: NDArray[np.int64]
    probability: Floats
    next_state: NDArray[np.uint32]
    reward: Floats
    terminated: Bools
    R: Floats
    live: Bools
    gamma: float
    dense: bool

    @classmethod
    def of(cls, mdp: MDP) -> "Model":
        """A view of `mdp`."""
        offsets, probability, next_state, reward, terminated = mdp.outcomes
        if len(probability) > MAX_OUTCOMES:
            raise ValueError(
                f"{len(probability):,} outcomes are over the planners' limit of {MAX_OUTCOMES:,}"
            )
        first_row = frozen(np.arange(0, mdp.R.size + 1, mdp.n_actions, dtype=np.int64))
        columns = probability, next_state.view(np.uint32), reward, terminated
        return cls(first_row, offsets, *columns, mdp.R.ravel(), mdp.live, mdp.gamma, mdp.extent.dense)

    def states(self) -> Ints:
        """The state of each row."""
        return np.repeat(np.arange(len(self.live)), np.diff(self.first_row))

    def taken(self, policy: Ints) -> Bools:
        """For each row, whether `policy` takes it."""
        taken = np.zeros(len(self.R), bool)
        taken[policy] = True
        return taken

    def ahead(self) -> csr_array:
        """The matrix gamma P, a row for each row and a column for each state, without the endings."""
        weight = self.gamma * self.probability * ~self.terminated
        return csr_array((weight, self.next_state.astype(int), self.offsets), (len(self.R), len(self.live)))

    def per_state(self, combine: np.ufunc, per_row: NDArray[Any]) -> NDArray[Any]:
        """Reduce one entry per row to one per state."""
        return combine.reduceat(per_row, self.first_row[:-1])

    def per_row(self, combine: np.ufunc, per_outcome: NDArray[Any]) -> NDArray[Any]:
        """Reduce one entry per outcome to one per row."""
        return combine.reduceat(per_outcome, self.offsets[:-1])


@inlined
def span(offsets: Ints, index: int) -> range:
    """Entry `index` of a compressed list. Unsigned, which spares each access a test for negative indices."""
    at = np.uint32(index)
    return range(np.uint32(offsets[at]), np.uint32(offsets[at + 1]))
