"""How everything is timed and checked: one rule for us and for the peers."""

import gc
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.tables import Seconds
from gridmdp_envs import MDP
from planners import Solution, solve

EPSILON = 1e-6
LONG_JOB = 1.5  # seconds; a job that takes this long is timed once
# A job is repeated while it is under both figures of either pair: runs so far, and their seconds.
_REPEATS = ((5, LONG_JOB), (50, 0.05))

_Answer = TypeVar("_Answer")
_Model = TypeVar("_Model")


@dataclass(frozen=True)
class Settings:
    """The seed of the maps, the share of the full size at which to run, and whether to spare no peer."""

    seed: int
    scale: float
    all_peers: bool

    def count(self, full: int, least: int) -> int:
        """A number of steps or frames at this scale."""
        return max(least, round(full * self.scale))


@dataclass(frozen=True)
class Timed(Generic[_Answer]):
    """The best time of a job, and its answer."""

    seconds: Seconds
    answer: _Answer


class DisagreementError(RuntimeError):
    """Two answers differ, so their times cannot be compared."""


def timed_once(job: Callable[[], _Answer]) -> Timed[_Answer]:
    """One run."""
    start = perf_counter()
    answer = job()
    return Timed(Seconds(perf_counter() - start), answer)


def timed(prepare: Callable[[], Callable[[], _Answer]]) -> Timed[_Answer]:
    """The best of a few runs. Before each, and outside the timer, `prepare` returns the job to run."""
    times: list[float] = []
    gc.collect()
    while any(len(times) < runs and sum(times) < seconds for runs, seconds in _REPEATS):
        run = timed_once(prepare())
        times.append(run.seconds)
    return Timed(Seconds(min(times)), run.answer)


def timed_warm(job: Callable[[], _Answer]) -> Timed[_Answer]:
    """Time a job that needs no preparation, after one run to warm it."""
    job()
    return timed(lambda: job)


def timed_on_new_models(planner: Callable[[_Model], _Answer], build: Callable[[], _Model]) -> Timed[_Answer]:
    """Time one of our planners, warm, but each time on a model that it has never seen."""
    planner(build())
    return timed(lambda: partial(planner, build()))


def timed_solve(mdp: MDP) -> Timed[Solution]:
    """Time `solve` on copies that share no array with the model: a generator can take seconds to make one."""

    def copy() -> MDP:
        table = deepcopy(mdp.outcomes)
        return MDP(
            table,
            mdp.n_actions,
            gamma=mdp.gamma,
            initial=mdp.initial,
            goals=mdp.goals,
            absorbing=mdp.absorbing,
        )

    return timed_on_new_models(partial(solve, epsilon=EPSILON), copy)


def difference(ours: ArrayLike, theirs: ArrayLike) -> float:
    """The largest gap between two answers. Equal infinities agree, and NaN agrees with nothing."""
    first, second = np.broadcast_arrays(ours, theirs)
    unequal = first != second
    return float(np.abs(first[unequal] - second[unequal]).max(initial=0.0))


def require_agreement(what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float) -> None:
    """End the run if two answers are further apart than `tolerance`."""
    gap = difference(ours, theirs)
    if not gap <= tolerance:
        raise DisagreementError(f"{what}: the answers differ by {gap:.3g}, and at most {tolerance:.3g} may")


def tolerance_around(solution: Solution) -> float:
    """How far from our values a peer may be, and still be within epsilon of the truth."""
    if not solution.error_bound <= EPSILON / 2:
        raise DisagreementError(f"our error bound is {solution.error_bound:.3g}, which is over epsilon / 2")
    return EPSILON + solution.error_bound
