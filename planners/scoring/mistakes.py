"""Where an agent loses its regret."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import eq
from typing import NamedTuple, overload

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints, frozen

_MADE_AT_ONCE = 1024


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
        ranks = range(len(self))[index]
        return self._made(list(ranks)) if isinstance(ranks, range) else self._made([ranks])[0]

    def __iter__(self) -> Iterator[Mistake]:
        for first in range(0, len(self), _MADE_AT_ONCE):
            yield from self[first : first + _MADE_AT_ONCE]

    def _made(self, ranks: list[int]) -> list[Mistake]:
        mdp, states, taken = self._mdp, self.states[ranks], self._taken[ranks]
        better = self._gaps[states] == 0
        tied = ~(taken & ~better).any(axis=1)
        better[tied] = np.arange(mdp.n_actions) == self._best[states[tied], None]

        @cache
        def listed(marks: bytes) -> tuple[tuple[int, ...], str]:
            actions = tuple(np.flatnonzero(np.frombuffer(marks, bool)).tolist())
            return actions, " or ".join(map(mdp.action_name, actions))

        made, sets = [], (map(listed, map(np.ndarray.tobytes, marks)) for marks in (taken & ~better, better))
        for state, regret, is_tied, (worse, took), (best, should) in zip(
            states.tolist(), self.regrets[ranks].tolist(), tied.tolist(), *sets, strict=True
        ):
            note = ", which looks tied but loses when kept to" if is_tied else ""
            description = f"{mdp.state_name(state)}: takes {took}{note}; better is {should}"
            made.append(Mistake(state, regret, worse, best, is_tied, description))
        return made

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(map(eq, self, other))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"<{len(self)} mistakes, the costliest at {self[0]}>" if self else "<no mistakes>"
