"""SARSA.

    Q(s, a) += step_size * (r + discount * Q(s', a') - Q(s, a))

Rummery & Niranjan (1994), "On-line Q-learning using connectionist systems"; section 6.4.
"""

import math

from planners.kernels.jit import inlined
from planners.learners.rule import Moment, PerVisit, Rule, Setting, Spec, Tables, Transition, backup, visit


def defaults(spec: Spec) -> dict[str, Setting]:
    # An on-policy learner that explores much, or starts low, learns to fear its own exploration and hides.
    # So it is optimistic instead, and explores the less, the more that a penalty outweighs the best reward.
    daring = spec.highest_reward / max(spec.highest_reward, -spec.lowest_reward) if spec.highest_reward else 1
    limit = spec.time_limit or math.inf
    scale = max(min(30 * spec.lookahead, limit / 20), 8)  # long episodes need large steps
    step_size: Setting = PerVisit(scale)
    if spec.gamma < 1 and spec.lookahead == 1 and limit <= 200:  # a little noise or fear would hide the gaps
        step_size, daring = (max(limit, 100) / 400, max(limit, 100) / 4000), 0.3 * daring
    return {
        "step_size": step_size,
        "explore": (0.1 * daring, 0.01 * daring),
        "initial_value": spec.fading_optimism(spec.optimistic_value),
    }


@inlined
def update(tables: Tables, memory: None, step: Transition, now: Moment) -> None:
    backup(tables.q, step, tables.q[step.next_state, step.next_action], visit(tables, step, now))


RULE = Rule(defaults, update, on_policy=True)
