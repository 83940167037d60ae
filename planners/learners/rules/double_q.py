"""Double Q-learning, which acts on the mean of two tables. A coin decides which of them is A.

    A(s, a) += step_size * (r + discount * B(s', argmax A(s', .)) - A(s, a))

Van Hasselt (2010), "Double Q-learning"; section 6.7.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.jit import inlined
from planners.learners.draws import uniform
from planners.learners.rule import (
    Moment,
    PerVisit,
    Rule,
    Setting,
    Spec,
    Tables,
    Transition,
    backup,
    greedy_action,
    visit,
)


def defaults(spec: Spec) -> dict[str, Setting]:
    # Noise makes it underestimate, which hides the small gaps between actions when gamma is near 1. So its
    # steps are small, unless episodes are long or nothing pays, where the values have far to move.
    is_short = spec.time_limit is not None and spec.highest_reward > 0
    scale = max(250 * (1 - spec.gamma), (spec.time_limit or 0) / 40) if is_short else 20
    start = 0.25 * spec.fading_optimism(spec.highest_reward)
    return {
        "step_size": PerVisit(round(min(max(scale, 2.5), 20), 9)),
        "explore": (1 - spec.lookahead / 2, 0.5),
        "initial_value": start,
    }


def two_tables(q: Floats, spec: Spec) -> Floats:
    return np.stack([q, q])


@inlined
def update(tables: Tables, both: Floats, step: Transition, now: Moment) -> None:
    coin = int(uniform(now.counter) < 0.5)
    a, b = both[coin], both[1 - coin]
    favourite = greedy_action(a, step.next_state, uniform(now.counter + 1))
    backup(a, step, b[step.next_state, favourite], visit(tables, step, now))
    tables.q[step.state, step.action] = (a[step.state, step.action] + b[step.state, step.action]) / 2


RULE = Rule(defaults, update, two_tables)
