"""Sums whose terms cancel, in twice the digits of float64 (Ogita, Rump and Oishi 2005).

The rounding error of a sum or a product is itself a float, and can be found exactly. Adding those
errors up on the side leaves an error of EPS times the result, plus (n EPS)^2 times the terms' sizes.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.graphs import Edges
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import EPS, Model, span


@inlined
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """a + b, and what rounding took from it (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@inlined
def _halves(a: float) -> tuple[float, float]:
    scaled = (2.0**27 + 1) * a
    high = scaled - (scaled - a)
    return high, a - high


@inlined
def _two_product(a: float, b: float) -> tuple[float, float]:
    """a * b, and what rounding took from it (Dekker)."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    return product, a_low * b_low - (((product - a_high * b_high) - a_low * b_high) - a_high * b_low)


@kernel
def precise_advantages(model: Model, values: Floats) -> tuple[Floats, Floats]:
    """q - V for every row, and a bound on its error. Slower than `advantages`, and far closer."""
    advantage, error = np.full(len(model.R), -np.inf), np.zeros(len(model.R))
    for state in range(len(values)):
        for row in span(model.first_row, state):
            if model.R[row] == -np.inf:
                continue
            total, lost, size, terms = 0.0, 0.0, 0.0, 4
            for k in span(model.offsets, row):
                chance, ahead = (
                    model.probability[k],
                    0.0 if model.terminated[k] else values[model.next_state[k]],
                )
                discounted, discounted_rest = _two_product(model.gamma, ahead)
                rise, rise_rest = _two_sum(discounted, -values[state])
                gap, gap_rest = _two_sum(model.reward[k], rise)
                term, term_rest = _two_product(chance, gap)
                total, total_rest = _two_sum(total, term)
                rest = abs(discounted_rest) + abs(rise_rest) + abs(gap_rest)
                lost += total_rest + term_rest + chance * (discounted_rest + rise_rest + gap_rest)
                size += abs(total_rest) + abs(term_rest) + chance * rest
                terms += 3
            advantage[row] = total + lost
            error[row] = terms * EPS * (abs(advantage[row]) + size)
    return advantage, error


@kernel
def net_inflow(edges: Edges, mass: Floats, supply: Floats) -> Floats:
    """`supply`, plus what one step brings each state from `mass`, less what it takes away.

    Each flow is rounded once and then both given and taken, so rounding neither makes nor loses mass.
    """
    total, lost = supply.copy(), np.zeros(len(mass))
    for state in range(len(mass)):
        total[state], rest = _two_sum(total[state], -mass[state] * edges.leak[state])
        lost[state] += rest
        for k in span(edges.offsets, state):
            flow, to = mass[state] * edges.weight[k], edges.target[k]
            total[state], rest = _two_sum(total[state], -flow)
            lost[state] += rest
            total[to], rest = _two_sum(total[to], flow)
            lost[to] += rest
    for state in range(len(mass)):
        total[state] += lost[state]
    return total
