"""Double Q-learning. A coin decides which of its two tables is A, and `q` is their mean.

    A(s, a) += step_size * (r + discount * B(s', argmax A(s', .)) - A(s, a))

Noise makes it underestimate. Acting on the mean, it would then shun the very actions whose estimates need
more tries, and settle in a safe corner. So it acts on `q + optimism * |A - B| / 2`, which changes only what
is sampled. At an `optimism` of 0 it acts on the mean, and at 1 on the larger of the two.

Van Hasselt (2010), "Double Q-learning"; section 6.7.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.jit import inlined
from planners.learners.draws import uniform
from planners.learners.rule import (
    HUGE,
    Moment,
    PerVisit,
    Rule,
    Setting,
    Spec,
    Tables,
    Transition,
    backup,
    greedy_action,
    number_in,
    or_explore,
    visit,
)


class Estimates(NamedTuple):
    """The two tables, and the one that it acts on."""

    both: Floats  # (2, S, A)
    upper: Floats  # their mean, plus `optimism` times half their difference
    optimism: float


def defaults(spec: Spec) -> dict[str, Setting]:
    # Noise makes it underestimate, which hides the small gaps between actions when gamma is near 1. So its
    # steps are small, unless episodes are long or nothing pays, where the values have far to move.
    is_short = spec.time_limit is not None and spec.highest_reward > 0
    scale = max(250 * (1 - spec.gamma), (spec.time_limit or 0) / 40) if is_short else 20
    is_discounted = spec.gamma < 1  # at gamma 1, where the textbooks' examples are, it acts as they do
    return {
        "step_size": PerVisit(round(min(max(scale, 2.5), 20), 9)),
        "explore": (1 - spec.lookahead / 2, 0.2 if is_discounted else 0.5),
        "initial_value": 0.5 * spec.fading_optimism(spec.highest_reward),
        "optimism": 2 if is_discounted else 0,
    }


def two_tables(q: Floats, spec: Spec, optimism: object) -> Estimates:
    return Estimates(np.stack([q, q]), q.copy(), number_in("optimism", optimism, 0, HUGE))


@inlined
def act(tables: Tables, estimates: Estimates, state: int, now: Moment) -> int:
    chance = uniform(now.counter + 1)
    return or_explore(tables, state, greedy_action(estimates.upper, state, chance), chance, now)


@inlined
def update(tables: Tables, estimates: Estimates, step: Transition, now: Moment) -> None:
    coin, entry = int(uniform(now.counter) < 0.5), (np.uint64(step.state), np.uint64(step.action))
    a, b = estimates.both[np.uint64(coin)], estimates.both[np.uint64(1 - coin)]
    favourite = greedy_action(a, step.next_state, uniform(now.counter + 1))
    backup(a, step, b[np.uint64(step.next_state), np.uint64(favourite)], visit(tables, step, now))
    mean, spread = (a[entry] + b[entry]) / 2, abs(a[entry] - b[entry]) / 2
    tables.q[entry], estimates.upper[entry] = mean, mean + estimates.optimism * spread


RULE = Rule(defaults, update, two_tables, act=act)
