"""How far values are from satisfying Bellman's equation, with every rounding error accounted for.

A sum of n products is off by at most n * EPS / 2 times the sum of their sizes (Higham, "Accuracy
and Stability of Numerical Algorithms", section 3.1). A stored row sums to 1 about as closely.
`(n + 4) * EPS` times the sizes covers both, and the few operations around the sum.
"""

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.jit import kernel
from planners.kernels.model import EPS, Model, span

TIE = 16 * EPS  # the quick proof covers any row this close to the best, relative to its size


@kernel
def residual(model: Model, values: Floats, q: Floats) -> tuple[Ints, float, float]:
    """The policy that is greedy in `q`, max |TV - V| as computed, and max |V|."""
    policy, largest, scale = np.empty(len(values), np.int64), 0.0, 0.0
    for state in range(len(values)):
        best, best_row = -np.inf, model.first_row[state]
        for row in span(model.first_row, state):
            best_row = row if q[row] > best else best_row
            best = max(best, q[row])
        policy[state], gap = best_row, abs(best - values[state])
        largest = max(largest, gap) if gap < np.inf else np.inf  # NaN fails the test too
        scale = max(scale, abs(values[state]))
    return policy, largest, scale


@kernel
def rows_within(model: Model, values: Floats, q: Floats, doubt: float) -> Bools:
    """The available rows whose value is at most `doubt` below their state's."""
    near = np.empty(len(q), np.bool_)
    for state in range(len(values)):
        for row in span(model.first_row, state):
            near[row] = (q[row] >= values[state] - doubt) & (model.R[row] > -np.inf)
    return near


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
def largest_finite(values: Floats) -> float:
    """max |V| over the finite values."""
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value) if abs(value) < np.inf else 0.0)
    return largest


@kernel
def row_summary(model: Model) -> tuple[Floats, Floats]:
    """Each row's chance to end the episode, and its expected reward: exactly 0 if it is only rounding."""
    ending, rewards = np.empty(len(model.R)), np.empty(len(model.R))
    for row in range(len(model.R)):
        ends, size, terms = 0.0, 0.0, 0
        for k in span(model.offsets, row):
            ends += model.probability[k] * model.terminated[k]
            size += model.probability[k] * abs(model.reward[k])
            terms += 1
        ending[row], rewards[row] = ends, 0.0 if abs(model.R[row]) < terms * EPS * size else model.R[row]
    return ending, rewards


@kernel
def start_value(initial: Floats, values: Floats) -> float:
    """The mean of `values` over the start distribution. A chance of `-inf` outweighs one of `+inf`."""
    mean = 0.0
    for state in range(len(values)):
        if initial[state] > 0:
            if values[state] == -np.inf:
                return -np.inf
            mean += initial[state] * values[state]
    return mean
