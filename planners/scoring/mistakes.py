"""Where an agent loses its regret."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import eq
from typing import NamedTuple, overload

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen


class Losses(NamedTuple):
    """A regret, split over the states.

    Attributes:
        shares: `(S,)`, each state's part of it.
        visits: `(S, A)`, above 0 for the actions that the agent takes.
        gaps: `(S, A)`, 0 for the optimal actions.
    """

    shares: Floats
    visits: Floats
    gaps: Floats


@dataclass(frozen=True)
class Mistake:
    """One state's share of an agent's regret.

    Attributes:
        state: Where the agent goes wrong.
        regret: Its expected discounted visits there, times what its actions there give away.
        actions: The worse actions that it takes there.
        better_actions: The optimal ones.
        tied: Whether `actions` look as good as `better_actions` one step at a time, and only keeping to
            them loses. At gamma 1, circling among tied actions never collects what it could.
        description: The same in words.
    """

    state: int
    regret: float
    actions: tuple[int, ...]
    better_actions: tuple[int, ...]
    tied: bool
    description: str

    def __str__(self) -> str:
        return f"{self.description} (regret {self.regret:.4g})"


class Mistakes(Sequence[Mistake]):
    """A read-only sequence of mistakes, costliest first. Each is made only when it is read.

    Attributes:
        states, regrets: The same ranking as two arrays.
    """

    def __init__(self, mdp: MDP, losses: Losses, optimal_policy: Ints) -> None:
        shares, visits, gaps = losses
        states = np.flatnonzero(shares)
        self.states = frozen(states[np.argsort(-shares[states], kind="stable")])
        self.regrets = frozen(shares[self.states])
        self._taken = visits[self.states] > 0
        self._mdp, self._gaps, self._best = mdp, gaps, optimal_policy

    def __len__(self) -> int:
        return len(self.states)

    @overload
    def __getitem__(self, index: int) -> Mistake: ...
    @overload
    def __getitem__(self, index: slice) -> list[Mistake]: ...
    def __getitem__(self, index: int | slice) -> Mistake | list[Mistake]:
        if isinstance(index, slice):
            return [self[rank] for rank in range(len(self))[index]]
        state = int(self.states[index])
        taken, gaps = self._taken[index], self._gaps[state]
        better = gaps == 0
        tied = not (taken & ~better).any()
        if tied:
            better = np.arange(len(gaps)) == self._best[state]
        actions, better_actions = _listed(taken & ~better), _listed(better)
        took, should = (" or ".join(map(self._mdp.action_name, some)) for some in (actions, better_actions))
        note = ", which looks tied but loses when kept to" if tied else ""
        description = f"{self._mdp.state_name(state)}: takes {took}{note}; better is {should}"
        return Mistake(state, float(self.regrets[index]), actions, better_actions, tied, description)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(map(eq, self, other))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"<{len(self)} mistakes, the costliest at {self[0]}>" if self else "<no mistakes>"


def _listed(actions: Bools) -> tuple[int, ...]:
    return tuple(np.flatnonzero(actions).tolist())
