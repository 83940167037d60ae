"""SARSA.

    Q(s, a) += step_size * (r + discount * Q(s', a') - Q(s, a))

Rummery & Niranjan (1994), "On-line Q-learning using connectionist systems"; section 6.4.
"""

import math

from planners.kernels.jit import inlined
from planners.learners.rule import (
    Moment,
    PerVisit,
    Rule,
    Setting,
    Spec,
    Tables,
    Transition,
    backup,
    visit,
)


def defaults(spec: Spec) -> dict[str, Setting]:
    # An on-policy learner that explores much, or starts low, learns to fear its own exploration and hides.
    # So it is optimistic instead, and explores the less, the more that a penalty outweighs the best reward.
    daring = spec.highest_reward / max(spec.highest_reward, -spec.lowest_reward) if spec.highest_reward else 1
    scale = min(30 * spec.lookahead, (spec.time_limit or math.inf) / 20)  # long episodes need large steps
    return {
        "step_size": PerVisit(max(scale, 8)),
        "explore": (0.1 * daring, 0.01 * daring),
        "initial_value": spec.fading_optimism(spec.optimistic_value),
    }


@inlined
def update(tables: Tables, memory: None, step: Transition, now: Moment) -> None:
    backup(tables.q, step, tables.q[step.next_state, step.next_action], visit(tables, step, now))


RULE = Rule(defaults, update, on_policy=True)
