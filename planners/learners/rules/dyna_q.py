"""Dyna-Q: Q-learning on each real step, and then on `planning_steps` steps from a learned model.

    s, a ~ evenly among those tried;  r, s' ~ as often as they have followed s, a

Sutton (1990), "Integrated architectures for learning, planning, and reacting"; section 8.2.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from planners.kernels.jit import inlined
from planners.learners.draws import split, uniform
from planners.learners.rule import (
    NONE,
    Moment,
    Rule,
    Setting,
    Spec,
    Tables,
    Transition,
    backup,
    best_value,
    step_size_after,
    visit,
)

MAX_PLANNING_STEPS = 100_000
_SIGHTING = np.dtype(
    [("reward", "f8"), ("discount", "f8"), ("count", "i8"), ("next_state", "u4"), ("link", "u4")], align=True
)


class LearnedModel(NamedTuple):
    """For each state and action, a linked list of the distinct outcomes seen. Sighting 0 ends a list."""

    planning_steps: int
    first: Ints  # (S, A): where each list begins
    sightings: NDArray[Any]
    tried: Ints  # (S * A, 2): the states and actions, in the order of their first try
    used: Ints  # how much of `sightings` and of `tried`


def defaults(spec: Spec) -> dict[str, Setting]:
    start = spec.fading_optimism(spec.highest_reward)
    return {"step_size": (0.5, 0.005), "explore": (0.5, 0.2), "initial_value": start, "planning_steps": 5}


def empty_model(q: Floats, spec: Spec, planning_steps: object) -> LearnedModel:
    replays = whole_number("planning_steps", planning_steps, 0)
    if replays > MAX_PLANNING_STEPS:
        raise ValueError(f"planning_steps={replays:,} is over the limit of {MAX_PLANNING_STEPS:,}")
    first, tried = np.zeros(q.shape, np.uint32), np.zeros((q.size, 2), np.uint32)
    return LearnedModel(replays, first, np.zeros(1, _SIGHTING), tried, np.array([1, 0]))


def reserve(model: LearnedModel, steps: int) -> LearnedModel:
    used = model.used[0]
    if used + steps <= len(model.sightings):
        return model
    larger = np.zeros(2 * (used + steps), _SIGHTING)
    larger[:used] = model.sightings[:used]
    return model._replace(sightings=larger)


@inlined
def _remember(model: LearnedModel, step: Transition) -> None:
    at = head = model.first[step.state, step.action]
    while at:
        seen = model.sightings[at]
        if (
            seen["next_state"] == step.next_state
            and seen["reward"] == step.reward
            and seen["discount"] == step.discount
        ):
            seen["count"] += 1
            return
        at = seen["link"]
    new = model.sightings[model.used[0]]
    new["reward"], new["discount"], new["next_state"] = step.reward, step.discount, step.next_state
    new["count"], new["link"] = 1, head
    model.first[step.state, step.action] = model.used[0]
    model.used[0] += 1
    if not head:
        model.tried[model.used[1], 0], model.tried[model.used[1], 1] = step.state, step.action
        model.used[1] += 1


@inlined
def update(tables: Tables, model: LearnedModel, step: Transition, now: Moment) -> None:
    q, counter = tables.q, split(now.counter)
    backup(q, step, best_value(q, step.next_state), visit(tables, step, now))
    _remember(model, step)
    for replay in range(model.planning_steps):
        pick = np.uint64(int(uniform(counter + 2 * replay) * model.used[1]))
        state, action = model.tried[pick, 0], model.tried[pick, 1]
        visits = tables.visits[state, action]
        seen, skip = (
            model.sightings[model.first[state, action]],
            int(uniform(counter + 2 * replay + 1) * visits),
        )
        while skip >= seen["count"]:
            seen, skip = model.sightings[seen["link"]], skip - seen["count"]
        imagined = Transition(state, action, seen["reward"], seen["discount"], seen["next_state"], NONE)
        backup(q, imagined, best_value(q, seen["next_state"]), step_size_after(visits - 1, now))


RULE = Rule(defaults, update, empty_model, reserve)
