"""The built-in learners' names, settings and schedules."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import whole_number
from planners.learners import loop
from planners.scoring.optimum import steps_to_goal

STAGES = 1000
MAX_PLANNING_STEPS = 100_000
_HUGE = 1e100  # far enough from overflow for any run


@dataclass(frozen=True)
class PerVisit:
    """A step size of `(scale / (scale + n)) ** 0.75`, for an action tried `n` times before in its state.

    Rare actions learn quickly while common ones average out their noise, whatever the length of the run.
    """

    scale: float


Schedule: TypeAlias = float | tuple[float, float] | Callable[[float], float]
"""A constant; `(first, last)`, a geometric decay over the run; or a function of the fraction done."""

Setting: TypeAlias = Schedule | PerVisit | Literal["optimistic"]

# An on-policy learner that explores much, or starts low, learns to fear its own exploration, and on the
# reference grid ends up hiding from the pit. So the two SARSAs explore little, and are optimistic instead.
_ON_POLICY: dict[str, Setting] = {
    "step_size": PerVisit(5),
    "explore": (0.3, 0.01),
    "initial_value": "optimistic",
}
_OFF_POLICY: dict[str, Setting] = {"step_size": PerVisit(5), "explore": (1, 0.3), "initial_value": 0}
_LEARNERS: dict[str, tuple[int, dict[str, Setting]]] = {
    "q_learning": (loop.Q_LEARNING, _OFF_POLICY | {"explore": (1, 0.1)}),
    "sarsa": (loop.SARSA, _ON_POLICY),
    "expected_sarsa": (loop.EXPECTED_SARSA, _ON_POLICY),
    "double_q": (loop.DOUBLE_Q, _OFF_POLICY | {"step_size": PerVisit(20)}),
    "dyna_q": (loop.DYNA_Q, _OFF_POLICY | {"step_size": (0.4, 0.001), "planning_steps": 5}),
    "actor_critic": (
        loop.ACTOR_CRITIC,
        {"step_size": (0.3, 0.05), "explore": 0, "initial_value": 0, "actor_step_size": 1.5},
    ),
}
# A random walk seldom finds a distant goal, and small steps bring the news back too slowly. Double Q is
# left out: optimism does not help it.
_DISTANT = 20  # steps from the start
_SEARCHING: dict[str, Setting] = {"step_size": PerVisit(30), "initial_value": "optimistic"}
_FOR_A_DISTANT_GOAL: dict[str, dict[str, Setting]] = {
    "q_learning": _SEARCHING | {"step_size": PerVisit(50), "explore": (0.3, 0.1)},
    "sarsa": _SEARCHING | {"explore": (0.2, 0.005)},
    "expected_sarsa": _SEARCHING,
    "dyna_q": _SEARCHING | {"step_size": (0.5, 0.005), "explore": (0.5, 0.2)},
    "actor_critic": {"initial_value": "optimistic"},
}
# Where a reward can be had again and again, on-policy learners would settle for the first safe loop.
_FOR_A_REPEATED_REWARD: dict[str, dict[str, Setting]] = {
    "sarsa": {"step_size": PerVisit(15), "explore": (0.1, 0.005)},
    "expected_sarsa": {"step_size": PerVisit(15)},
    "actor_critic": {"initial_value": "optimistic"},
}
LEARNERS = tuple(_LEARNERS)
"""The names of the built-in learners."""


class Baseline:
    """A built-in learner with its settings checked, and its schedules laid out over `steps` on `mdp`.

    Attributes:
        rule: What the compiled loop takes.
        initial_value: What its value tables start from.
        description: Every setting, defaults included, as `name=value` words.
    """

    def __init__(self, name: str, given: Mapping[str, Setting], mdp: MDP, steps: int) -> None:
        if name not in LEARNERS:
            raise ValueError(f"unknown learner {name!r}: choose from {', '.join(LEARNERS)}")
        kind, defaults = _LEARNERS[name][0], _defaults(name, mdp)
        if unknown := [setting for setting in given if setting not in defaults]:
            raise TypeError(f"{name} has no setting {unknown[0]!r}; it has {', '.join(defaults)}")
        settings = {**defaults, **given}

        stage_length = -(-steps // STAGES)
        fractions = np.arange(0, steps, stage_length) / steps
        step_size, visit_scale = settings["step_size"], 0.0
        if isinstance(step_size, PerVisit):
            visit_scale = _number("the scale of PerVisit", step_size.scale, 1 / _HUGE, _HUGE)
            step_size = 1
        planning_steps = whole_number("planning_steps", settings.get("planning_steps", 0), 0)
        if planning_steps > MAX_PLANNING_STEPS:
            raise ValueError(f"planning_steps={planning_steps:,} is over the limit of {MAX_PLANNING_STEPS:,}")
        actor_step_size = _number("actor_step_size", settings.get("actor_step_size", 0), 0, _HUGE)
        self.rule = loop.Rule(
            kind,
            _tabulate("step_size", step_size, fractions),
            _tabulate("explore", settings["explore"], fractions),
            stage_length,
            visit_scale,
            planning_steps,
            actor_step_size / (mdp.extent.largest_reward or 1),
        )

        if isinstance(settings["initial_value"], str) and settings["initial_value"] == "optimistic":
            settings["initial_value"] = max(mdp.extent.highest_reward, _repeated_reward(mdp))
        self.initial_value = _number("initial_value", settings["initial_value"], -_HUGE, _HUGE)
        words = (f"{setting}={_in_words(value, fractions)}" for setting, value in settings.items())
        self.description = " ".join([f"learner={name}", *words])


def _defaults(name: str, mdp: MDP) -> dict[str, Setting]:
    """The settings that suit the learner on this kind of problem."""
    defaults = _LEARNERS[name][1]
    if _DISTANT < steps_to_goal(mdp) < np.inf:
        return defaults | _FOR_A_DISTANT_GOAL.get(name, {})
    return defaults | _FOR_A_REPEATED_REWARD.get(name, {}) if _repeated_reward(mdp) else defaults


def _repeated_reward(mdp: MDP) -> float:
    """The worth of getting, at every step, the best reward that ends no episode; 0 at gamma 1."""
    best = float(mdp.outcomes.reward.max(initial=0, where=~mdp.outcomes.terminated))
    return best / (1 - mdp.gamma) if mdp.gamma < 1 else 0.0


def _number(name: str, value: object, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def _tabulate(name: str, schedule: Setting, fractions: Floats) -> Floats:
    """The value of `schedule` at each of the `fractions` of a run."""
    if callable(schedule):
        return np.array([_number(f"{name}({done:g})", schedule(done), 0, 1) for done in fractions.tolist()])
    if not isinstance(schedule, tuple | list):
        return np.full(len(fractions), _number(name, schedule, 0, 1))
    if len(schedule) != 2 or 0 in schedule:
        raise ValueError(
            f"{name}={schedule!r}: a geometric decay is (first, last), both above 0."
            " For another shape pass a function of the fraction done, such as lambda done: 1 - done"
        )
    first, last = (_number(name, value, 0, 1) for value in schedule)
    values: Floats = first * (last / first) ** fractions
    return values


def _in_words(setting: Setting, fractions: Floats) -> str:
    if isinstance(setting, PerVisit):
        return f"PerVisit({_in_words(setting.scale, fractions)})"
    if callable(setting):
        values = _tabulate("schedule", setting, fractions)
        return f"function({values[0]:g}..{values[-1]:g}#{hashlib.sha256(values.tobytes()).hexdigest()[:12]})"
    ends = setting if isinstance(setting, tuple | list) else [setting]
    return "..".join(repr(float(value)).removesuffix(".0") for value in ends)
