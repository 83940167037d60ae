"""Dyna-Q: Q-learning on each real step, and then on `planning_steps` steps from a learned model.

    s, a ~ evenly among those tried;  r, s' ~ as often as they have followed s, a

Sutton (1990), "Integrated architectures for learning, planning, and reacting"; section 8.2.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import whole_number
from planners.kernels.jit import inlined
from planners.learners.draws import split, uniform
from planners.learners.experience import Experience, no_experience, remember, reserve
from planners.learners.rule import (
    NONE,
    Moment,
    Rule,
    Setting,
    Spec,
    Tables,
    Transition,
    as_int,
    backup,
    best_value,
    step_size_after,
    visit,
)

MAX_PLANNING_STEPS = 100_000


class Dyna(NamedTuple):
    """The learned model, and how often it is sampled after each real step."""

    experience: Experience
    planning_steps: int


def defaults(spec: Spec) -> dict[str, Setting]:
    start = spec.fading_optimism(spec.highest_reward)
    return {"step_size": (0.5, 0.005), "explore": (0.5, 0.2), "initial_value": start, "planning_steps": 5}


def empty_model(q: Floats, spec: Spec, planning_steps: object) -> Dyna:
    replays = whole_number("planning_steps", planning_steps, 0)
    if replays > MAX_PLANNING_STEPS:
        raise ValueError(f"planning_steps={replays:,} is over the limit of {MAX_PLANNING_STEPS:,}")
    return Dyna(no_experience(q), replays)


@inlined
def update(tables: Tables, memory: Dyna, step: Transition, now: Moment) -> None:
    q, model, counter = tables.q, memory.experience, split(now.counter)
    backup(q, step, best_value(q, step.next_state), visit(tables, step, now))
    remember(model, step)
    for replay in range(memory.planning_steps):
        pick = np.uint64(int(uniform(counter + 2 * replay) * model.used[1]))
        state, action = as_int(model.tried[pick, 0]), as_int(model.tried[pick, 1])
        visits, seen = tables.visits[state, action], model.outcomes[model.first[state, action]]
        skip = int(uniform(counter + 2 * replay + 1) * visits)
        while skip >= seen["count"]:
            seen, skip = model.outcomes[seen["link"]], skip - seen["count"]
        imagined = Transition(
            state, action, seen["reward"], seen["discount"], as_int(seen["next_state"]), NONE
        )
        backup(q, imagined, best_value(q, imagined.next_state), step_size_after(visits - 1, now))


RULE = Rule(defaults, update, empty_model, reserve)
