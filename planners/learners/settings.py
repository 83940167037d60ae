"""A built-in learner's settings: checked, laid out as schedules, and put in words."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.learners.rule import HUGE, PerVisit, Rule, Setting, Spec, Tables, number_in
from planners.learners.rules import RULES

LEARNERS = tuple(RULES)
"""The names of the built-in learners."""

_STAGES = 1000


class Schedules(NamedTuple):
    """A step size and a chance to explore for each stage of `stage_length` steps or episodes."""

    step_size: Floats
    explore: Floats
    stage_length: int
    visit_scale: float


class Baseline:
    """A built-in learner with checked settings, and schedules laid out over `length` steps or episodes.

    Attributes:
        description: Every setting, defaults included, as `name=value` words.
        table_size: The most entries of its `q`.
    """

    def __init__(self, name: str, given: Mapping[str, Setting], spec: Spec, length: int) -> None:
        if name not in RULES:
            raise ValueError(f"unknown learner {name!r}: choose from {', '.join(RULES)}")
        self._name, self.spec, defaults = name, spec, RULES[name].defaults(spec)
        if unknown := [setting for setting in given if setting not in defaults]:
            raise TypeError(f"{name} has no setting {unknown[0]!r}; it has {', '.join(defaults)}")
        settings = {**defaults, **given}
        if isinstance(start := settings.get("initial_value"), str) and start == "optimistic":
            settings["initial_value"] = spec.optimistic_value

        self._others = dict(settings)
        step_size, explore, start = (
            self._others.pop(key, 0) for key in ("step_size", "explore", "initial_value")
        )
        self._initial_value, visit_scale = number_in("initial_value", start, -HUGE, HUGE), 0.0
        if isinstance(step_size, PerVisit):
            visit_scale = number_in("the scale of PerVisit", step_size.scale, 1 / HUGE, HUGE)
            step_size = 1
        stage_length = -(-length // _STAGES)
        fractions = np.arange(0, length, stage_length) / length
        by_stage = _tabulate("step_size", step_size, fractions), _tabulate("explore", explore, fractions)
        self.schedules = Schedules(*by_stage, stage_length, visit_scale)
        tables, memory = self.blank()  # the rule checks its other settings
        self.table_size: int = (memory if self.rule.plans else tables).q.size
        words = (f"{setting}={_in_words(value, fractions)}" for setting, value in settings.items())
        self.description = " ".join([f"learner={name}", *words])

    @property
    def rule(self) -> Rule:
        """Looked up by name, so that another process finds its own compiled loop."""
        return RULES[self._name]

    def blank(self) -> tuple[Tables, Any]:
        """The learner's tables and memory before its first step."""
        available = np.ascontiguousarray(self.spec.available)
        q = np.where(available, self._initial_value, -np.inf)
        choices = np.argsort(~available, axis=1, kind="stable").astype(np.int32)
        tables = Tables(q, np.zeros(q.shape, np.int64), choices, available.sum(axis=1))
        return tables, self.rule.memory(q, self.spec, **self._others)

    def q(self, tables: Tables, memory: Any) -> Floats:
        """A view of the table that the learner acts on: `(S, A)`, or `(H, S, A)` if it goes by the step."""
        if not self.rule.plans:
            return tables.q
        planned: Floats = memory.q.reshape(-1, *tables.q.shape)
        return planned[: memory.longest[0]] if memory.rows_per_step else planned[0]


def _tabulate(name: str, schedule: Setting, fractions: Floats) -> Floats:
    """The value of `schedule` at each of the `fractions` of a run."""
    if callable(schedule):
        return np.array([number_in(f"{name}({done:g})", schedule(done), 0, 1) for done in fractions.tolist()])
    if not isinstance(schedule, tuple | list):
        return np.full(len(fractions), number_in(name, schedule, 0, 1))
    if len(schedule) != 2 or 0 in schedule:
        raise ValueError(
            f"{name}={schedule!r}: a geometric decay is (first, last), both above 0."
            " For another shape pass a function of the fraction done, such as lambda done: 1 - done"
        )
    first, last = (number_in(name, value, 0, 1) for value in schedule)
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
