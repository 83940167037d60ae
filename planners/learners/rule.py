"""What a learner is made of. It is told a `Spec` and shown transitions, and never sees the model.

Compiled code indexes with `np.uint64`, which spares Numba its test for a negative index.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.jit import inlined
from planners.learners.draws import uniform

NONE = -1
HUGE = 1e100  # far enough from overflow for any run

# Numba compiles a function anew for a literal and for each width of integer, and its `int` keeps both.
as_int: Callable[[Any], int] = np.int64  # type: ignore[assignment]


@dataclass(frozen=True)
class PerVisit:
    """A step size of `(scale / (scale + n)) ** 0.75`, for an action tried `n` times before in its state.

    Rare actions learn quickly while common ones average out their noise, whatever the length of the run.

    Attributes:
        scale: A positive number. The larger it is, the longer the steps stay large.
    """

    scale: float


Schedule: TypeAlias = float | tuple[float, float] | Callable[[float], float]
"""A constant; `(first, last)`, a geometric decay over the run; or a function of the fraction done."""

Setting: TypeAlias = Schedule | PerVisit | Literal["optimistic"]


def number_in(name: str, value: object, least: float, most: float) -> float:
    """A setting, checked."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


class Spec(NamedTuple):
    """All that a learner knows of a problem beforehand. The range of rewards includes 0."""

    available: Bools
    gamma: float
    time_limit: int | None
    lowest_reward: float
    highest_reward: float

    @property
    def optimistic_value(self) -> float:
        """The spread of the rewards, or the most that any return can be if that is less."""
        if self.gamma == 1:
            return self.highest_reward
        return min(self.highest_reward - self.lowest_reward, self.highest_reward / (1 - self.gamma))

    def fading_optimism(self, most: float) -> float:
        """An initial value up to `most` that a loop, shedding `1 - gamma` of it a step, works off in time."""
        return min(most, round(100 * (1 - self.gamma), 9) * self.highest_reward)

    @property
    def lookahead(self) -> float:
        """The effective horizon `1 / (1 - gamma)` in hundreds of steps, up to 1."""
        return 1 / max(1.0, round(100 * (1 - self.gamma), 9))


class Transition(NamedTuple):
    """One step of experience. `discount` is 0 at a termination, and gamma otherwise, even at a truncation."""

    state: int
    action: int
    reward: float
    discount: float
    next_state: int
    next_action: int = NONE  # for an on-policy rule


class Tables(NamedTuple):
    """What every learner keeps, each `(S, A)` but the last. Its greedy policy is that of `q`."""

    q: Floats  # -inf where an action is unavailable
    visits: Ints
    choices: Ints  # each state's available actions come first
    n_choices: Ints


class Moment(NamedTuple):
    """The schedules' present values, the steps taken in this episode, and where the random numbers are."""

    step_size: float
    visit_scale: float  # of a `PerVisit` step size, which then replaces `step_size`; or 0
    explore: float
    time: int
    counter: int


@inlined
def best_value(q: Floats, state: int) -> float:
    """The largest entry of a row."""
    best = q[np.uint64(state), 0]
    for action in range(1, q.shape[1]):
        best = max(best, q[np.uint64(state), np.uint64(action)])
    return float(best)


@inlined
def greedy_action(q: Floats, state: int, chance: float) -> int:
    """A best action, with ties broken by `chance`."""
    best, chosen, ties = best_value(q, state), 0, 0
    for action in range(q.shape[1]):
        is_best = int(q[np.uint64(state), np.uint64(action)] == best)
        chosen += action * is_best
        ties += is_best
    if ties > 1:
        chosen, skip = NONE, int(chance * ties)
        while skip >= 0:
            chosen += 1
            skip -= int(q[state, chosen] == best)
    return chosen


@inlined
def or_explore(tables: Tables, state: int, action: int, chance: float, now: Moment) -> int:
    """With probability `now.explore` the available action that `chance` picks, and otherwise `action`."""
    here = np.uint64(state)
    other = tables.choices[here, np.uint64(int(chance * tables.n_choices[here]))]
    return int(action + (other - action) * (uniform(now.counter) < now.explore))  # no branch to mispredict


@inlined
def epsilon_greedy(tables: Tables, memory: object, state: int, now: Moment) -> int:
    """The usual way to act."""
    chance = uniform(now.counter + 1)
    return or_explore(tables, state, greedy_action(tables.q, state, chance), chance, now)


@inlined
def step_size_after(visits: int, now: Moment) -> float:
    """The step size for an action that was tried `visits` times before."""
    if now.visit_scale == 0:
        return now.step_size
    share = now.visit_scale / (now.visit_scale + visits)
    return float(np.sqrt(share * np.sqrt(share)))  # share ** 0.75, several times faster


@inlined
def visit(tables: Tables, step: Transition, now: Moment) -> float:
    """Count a try of the step's action, and return its step size."""
    entry = np.uint64(step.state), np.uint64(step.action)
    visits = tables.visits[entry]
    tables.visits[entry] = visits + 1
    return step_size_after(visits, now)


@inlined
def backup(q: Floats, step: Transition, next_value: float, step_size: float) -> None:
    """Move the step's entry of `q` toward its reward plus the discounted `next_value`."""
    entry = np.uint64(step.state), np.uint64(step.action)
    td_error = step.reward + step.discount * next_value - q[entry]
    q[entry] += step_size * td_error


class Rule(NamedTuple):
    """A learner. `update`, `act` and `end_episode` are `inlined` functions that change arrays in place.

    Attributes:
        defaults: Every setting that it has. The loop reads `step_size`, `explore` and `initial_value`.
        update: Learns from one transition.
        memory: `memory(q, spec, **other_settings)` checks those, and makes what it keeps beside its `Tables`.
        reserve: Returns that memory with room for so many more steps, if it grows.
        act: Chooses an action in a state.
        on_policy: Whether the next action is chosen before the update, and shown to it.
        end_episode: Called after the update of a step that terminates or is truncated.
        plans: Whether its memory is a `Planner`, whose `q` takes the place of that of its `Tables`.
    """

    defaults: Callable[[Spec], dict[str, Setting]]
    update: Callable[[Tables, Any, Transition, Moment], None]
    memory: Callable[..., Any] = lambda q, spec: None
    reserve: Callable[[Any, int], Any] = lambda memory, steps: memory
    act: Callable[[Tables, Any, int, Moment], int] = epsilon_greedy
    on_policy: bool = False
    end_episode: Callable[[Tables, Any, Moment], None] | None = None
    plans: bool = False
