"""How far values are from satisfying Bellman's equation, with every rounding error accounted for.

A sum of n products is off by at most n * EPS / 2 times the sum of their sizes (Higham, "Accuracy
and Stability of Numerical Algorithms", section 3.1). A stored row sums to 1 about as closely.
`(n + 4) * EPS` times the sizes covers both, and the few operations around the sum.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import kernel
from planners.kernels.model import EPS, Model, span

CLEARLY = 1024.0  # a row that is this many rounding errors behind has no say in which rows may be optimal


@kernel
def residual(model: Model, values: Floats, q: Floats, policy: Ints) -> tuple[float, float, float]:
    """Fill in `q` and its greedy `policy`. Of tied rows, the one already in `policy` stays.

    Returns a bound on max |TV - V|, a bound on the rounding in any `q` that is near its state's
    value, and max |V|.
    """
    largest, rounding, scale = 0.0, 0.0, 0.0
    for state in range(len(values)):
        value, kept = values[state], policy[state]
        best, best_row, best_error, ceiling = -np.inf, kept, 0.0, -np.inf
        for row in span(model.first_row, state):
            total, size, terms = 0.0, abs(value), 4
            for k in span(model.offsets, row):
                future = 0.0 if model.terminated[k] else model.gamma * values[model.next_state[k]]
                total += model.probability[k] * (model.reward[k] + future)
                size += model.probability[k] * (abs(model.reward[k]) + abs(future))
                terms += 1
            error = terms * EPS * size if total > -np.inf else 0.0
            q[row] = total
            ceiling = max(ceiling, total + error)
            rounding = max(rounding, error if value <= total + CLEARLY * error < np.inf else 0.0)
            if total > best or (total == best and row == kept):
                best, best_row, best_error = total, row, error
        policy[state] = best_row
        gap = max(ceiling - value, value - best + best_error)
        largest = max(largest, gap) if gap < np.inf else np.inf  # NaN fails the test too
        scale = max(scale, abs(value))
    return largest, rounding, scale


@kernel
def advantages(model: Model, values: Floats, with_rewards: bool) -> tuple[Floats, Floats]:
    """q - V for every row, and a bound on its rounding error.

    It is summed from differences of values, so the error scales with the rewards and not with
    the values, which near gamma 1 are far larger.
    """
    advantage, error = np.empty(len(model.R)), np.empty(len(model.R))
    for state in range(len(values)):
        value = values[state]
        for row in span(model.first_row, state):
            total, size, terms = 0.0, 0.0, 4
            for k in span(model.offsets, row):
                reward = model.reward[k] if with_rewards else 0.0
                rise, lost = 0.0, value
                if not model.terminated[k]:
                    rise = model.gamma * (values[model.next_state[k]] - value)
                    lost = (1 - model.gamma) * value
                total += model.probability[k] * (reward + rise - lost)
                size += model.probability[k] * (abs(reward) + abs(rise) + abs(lost))
                terms += 1
            advantage[row] = total
            error[row] = terms * EPS * size if total > -np.inf else 0.0
    return advantage, error


@kernel
def reward_range(rewards: Floats) -> tuple[float, float]:
    """The smallest and largest size among the rewards that are finite and not 0; (1, 0) if there is none."""
    smallest, largest = np.inf, 0.0
    for reward in rewards:
        if 0 < abs(reward) < np.inf:
            smallest, largest = min(smallest, abs(reward)), max(largest, abs(reward))
    return (smallest if largest else 1.0), largest
