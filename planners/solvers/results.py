"""What the planners return: frozen records of read-only arrays. Each is also an agent."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from gridmdp_envs.model.names import Numbers
from planners.solvers import display
from planners.solvers.display import Labels


class Record:
    """A dataclass whose arrays are read-only, after pickling too."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


class ByState(Record):
    """A record with a row for each state. The names of the states are no field, and no part of its file."""

    __slots__ = ("_labels",)
    _labels: Labels

    def named_after(self, mdp: MDP) -> Self:
        """This result, now with the names of the states and actions of `mdp`."""
        object.__setattr__(self, "_labels", Labels(mdp.states, mdp.actions, mdp.live, mdp.goals))
        return self

    @property
    def table(self) -> dict[str, NDArray[Any]]:
        """Columns by name, with a row for each state in order: `pandas.DataFrame(solution.table)`."""
        labels = self._known_labels()
        return display.columns(labels, np.arange(len(labels.live)), *self._contents())

    def _contents(self) -> tuple[dict[str, Floats], Ints, Floats | None]:
        """The figures by state, each state's action, and the action values if there are any."""
        raise NotImplementedError

    def _known_labels(self) -> Labels:
        if hasattr(self, "_labels"):
            return self._labels
        _, policy, q = self._contents()
        n_actions = int(policy.max()) + 1 if q is None else q.shape[1]
        return Labels(Numbers(len(policy)), Numbers(n_actions), np.ones(len(policy), bool))

    def _repr_html_(self) -> str:
        return display.html(repr(self), self._known_labels(), *self._contents())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_labels": self._known_labels()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)
        self.__post_init__()


def _action(policy: Ints, state: SupportsIndex) -> int:
    if np.ndim(state) or not 0 <= operator.index(state) < len(policy):  # type: ignore[arg-type]
        raise ValueError(f"expected a state from 0 to {len(policy) - 1}, not {state!r}")
    return int(policy[state])


@dataclass(frozen=True, eq=False, repr=False)
class Solution(ByState):
    """Optimal values and a policy, with a proof of how far off they can be.

    Attributes:
        values: `(S,)`. At gamma 1 a value may be infinite.
        q: `(S, A)` action values, `-inf` where an action is unavailable.
        policy: `(S,)` actions. It loses at most epsilon in any state.
        optimal_actions: `(S, A)` bool, the actions that `error_bound` cannot rule out.
        start_value: The value of the start distribution.
        error_bound: `max |values - V*| <= error_bound`, rounding included.
        iterations: The algorithm's own rounds.
        backups: Action values of live states that it computed, without the final check.
    """

    values: Floats
    q: Floats
    policy: Ints
    optimal_actions: Bools
    start_value: float
    error_bound: float
    iterations: int
    backups: int

    def __call__(self, state: SupportsIndex) -> int:
        """The action to take in `state`."""
        return _action(self.policy, state)

    def _contents(self) -> tuple[dict[str, Floats], Ints, Floats | None]:
        return {"value": self.values}, self.policy, self.q

    def __repr__(self) -> str:
        return (
            f"Solution(start_value={self.start_value:.9g}, error_bound={self.error_bound:.2g},"
            f" iterations={self.iterations}, backups={self.backups})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class HorizonSolution(ByState):
    """The optimum over a fixed number of steps.

    Attributes:
        values: `(S,)`, with all `horizon` steps to go.
        policy: `(horizon, S)`; row `t` holds the actions after `t` steps.
        horizon: The number of steps.
        start_value: The value of the start distribution.
        error_bound: A bound on the rounding in `values`.
        iterations, backups: As in `Solution`.
    """

    values: Floats
    policy: Ints
    horizon: int
    start_value: float
    error_bound: float
    iterations: int
    backups: int

    def __call__(self, state: SupportsIndex, step: int = 0) -> int:
        """The action to take in `state` after `step` steps."""
        if not 0 <= step < self.horizon:
            raise ValueError(f"step must be from 0 to {self.horizon - 1}, not {step}")
        return _action(self.policy[step], state)

    def _contents(self) -> tuple[dict[str, Floats], Ints, Floats | None]:
        return {"value": self.values}, self.policy[0], None

    def __repr__(self) -> str:
        return f"HorizonSolution(start_value={self.start_value:.9g}, horizon={self.horizon})"


@dataclass(frozen=True, eq=False, repr=False)
class AverageSolution(ByState):
    """The best reward per step in the long run. An episode that has ended earns 0 from then on.

    Attributes:
        gain: `(S,)` reward per step.
        bias: `(S,)`, the total by which the policy's rewards exceed its gain.
        policy: `(S,)` actions.
        start_gain: The gain of the start distribution.
        error_bound: `max |gain - optimal gain| <= error_bound`.
        iterations: Policies evaluated.
    """

    gain: Floats
    bias: Floats
    policy: Ints
    start_gain: float
    error_bound: float
    iterations: int

    def __call__(self, state: SupportsIndex) -> int:
        """The action to take in `state`."""
        return _action(self.policy, state)

    def _contents(self) -> tuple[dict[str, Floats], Ints, Floats | None]:
        return {"gain": self.gain, "bias": self.bias}, self.policy, None

    def __repr__(self) -> str:
        return f"AverageSolution(start_gain={self.start_gain:.9g}, error_bound={self.error_bound:.2g})"


@dataclass(frozen=True, eq=False, repr=False)
class SoftSolution(ByState):
    """The optimum when each step also pays `temperature` times the policy's entropy, in nats.

    Attributes:
        values: `(S,)`, entropy included; 0 where the episode has ended.
        q: `(S, A)` action values, `-inf` where an action is unavailable.
        policy: `(S, A)` probabilities, the softmax of `q / temperature`.
        temperature: The weight of the entropy.
        start_value: The value of the start distribution.
        error_bound: How far any entry of `values` can be from the true one, rounding included.
        iterations: Policy improvements.
    """

    values: Floats
    q: Floats
    policy: Floats
    temperature: float
    start_value: float
    error_bound: float
    iterations: int

    def _contents(self) -> tuple[dict[str, Floats], Ints, Floats | None]:
        return {"value": self.values}, self.policy.argmax(axis=1), self.q

    def __repr__(self) -> str:
        return (
            f"SoftSolution(start_value={self.start_value:.9g}, temperature={self.temperature:g},"
            f" error_bound={self.error_bound:.2g})"
        )


@dataclass(frozen=True, eq=False)
class Snapshot(Record):
    """An iterative planner's state after one iteration, as its `callback` gets it.

    Attributes:
        iteration: Counts from 1.
        values: `(S,)`, a copy that can be kept.
        change: The largest change of a value, by which the algorithm stops.
        evaluation_sweeps: Fixed-policy sweeps in this iteration.
    """

    iteration: int
    values: Floats
    change: float
    evaluation_sweeps: int
    _find_policy: Callable[[], Ints] = field(repr=False)

    @cached_property
    def policy(self) -> Ints:
        """`(S,)`: in policy iteration the policy just evaluated, elsewhere greedy in `values`."""
        return frozen(self._find_policy())  # on request, as it takes longer than the iteration did

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"policy": self.policy, "_find_policy": None}


class ConvergenceError(RuntimeError):
    """A planner could not prove its answer. `solution` is what it had, with a bound that is still true."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
