"""Bounds L <= V* <= U, found one strong component at a time, successors first.

Each backup is rounded outwards. So a state on no cycle needs one backup, and the bounds come with it.

Within a component, backups are also widened by `WIDENING` times the size of their terms. Once a sweep
moves no bound outwards by half that share of itself, T U <= U and T_pi L >= L, and strictly so wherever a
term is not 0. Then no policy earns more than U, and pi at least L, at gamma 1 too. The widening acts on L
as a small cost of each step, so among tied actions pi takes the quickest.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.components import Components
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import EPS, Model, span

WIDENING = 3e-14
LOWER, VALUE, UPPER = range(3)  # the columns of `bounds`
_OUTCOMES_PER_CALL = 50_000_000  # a fraction of a second, after which Python can answer Ctrl-C
_SLACK = 256  # widenings by which bounds start apart, and by which they may still be closing in
_LONGEST_WAIT = 1000.0  # steps in one state that count against an action
_RAREST = 1e-100  # a way out that is rarer would magnify underflow, and is left to other routes
_REVIEW = 6  # sweeps between looks at how fast they converge


class Progress(NamedTuple):
    """Where the sweeps stand: in `component`, which has had `sweeps` and whose values are at most `ceiling`.

    `credit` is the outcomes that may still be read in cycles, and below 0 once the sweeps have given up.
    `change` is the largest one at the last review.
    """

    credit: float
    component: int = 0
    sweeps: int = 0
    ceiling: float = np.inf
    change: float = np.inf
    backups: int = 0


@inlined
def _exit_value(
    model: Model, bounds: Floats, row: int, state: int, label: Ints, whole: bool, widening: float
) -> tuple[float, float, float, bool]:
    """The lower bound, value and upper bound of taking `row` until it leaves `state`, or its `whole`
    component; and whether it ever does. One that never does is worth 0 if it is free.
    """
    low = value = high = size = leaving = 0.0
    for k in span(model.offsets, row):
        chance, to = model.probability[k], model.next_state[k]
        paid = chance * model.reward[k]
        low, value, high, size = low + paid, value + paid, high + paid, size + abs(paid)
        if model.terminated[k]:
            leaving += chance
        elif label[to] != label[state] if whole else to != state:
            leaving, weight = leaving + chance, model.gamma * chance
            low += weight * bounds[to, LOWER]
            value += weight * bounds[to, VALUE]
            high += weight * bounds[to, UPPER]
            size += weight * max(-bounds[to, LOWER], bounds[to, UPPER])
    leak = 1 - model.gamma + model.gamma * leaving
    margin = (2 * (model.offsets[row + 1] - model.offsets[row] + 4) * EPS + widening) * size
    if 0 < leak < _RAREST:
        return -np.inf, 0.0, np.inf, True
    repeats = np.float64(1) / leak if size else 0.0
    toll = margin * min(max(repeats, 1.0), _LONGEST_WAIT)  # each repeat is a step too
    return (low - toll) * repeats, value * repeats, (high + margin) * repeats, leak > 0


@inlined
def _start(model: Model, components: Components, c: int, bounds: Floats) -> float:
    """Start a component's bounds from its worst way out. Returns its best, which no state can beat."""
    floor, ceiling, cost = np.inf, -np.inf, 0.0
    for i in span(components.starts, c):
        state = components.members[i]
        for row in span(model.first_row, state):
            if model.R[row] > -np.inf:
                _, value, high, leaves = _exit_value(model, bounds, row, state, components.label, True, 0.0)
                ceiling = max(ceiling, high if high < np.inf else np.inf)
                floor, cost = (min(floor, value), cost) if leaves else (floor, min(cost, model.R[row]))
    floor = (floor if floor < np.inf else 0.0) + cost * (components.starts[c + 1] - components.starts[c])
    slack = _SLACK * WIDENING * abs(floor)
    for i in span(components.starts, c):
        state = components.members[i]
        bounds[state, LOWER], bounds[state, VALUE], bounds[state, UPPER] = floor - slack, floor, floor + slack
    return ceiling


@kernel
def sweep_components(
    model: Model, components: Components, bounds: Floats, policy: Ints, allowance: float, progress: Progress
) -> Progress:
    """Go on from `progress` for a fraction of a second. Each state on a cycle earns `allowance`."""
    credit, c, sweeps, ceiling, earlier, backups = progress
    effort, certain = 0, len(model.probability) == len(model.R)
    while c + 1 < len(components.starts) and effort < _OUTCOMES_PER_CALL and credit >= 0:
        n_members = components.starts[c + 1] - components.starts[c]
        widening = WIDENING if n_members > 1 else 0.0
        if not sweeps:
            ceiling, earlier = _start(model, components, c, bounds) if widening else np.inf, np.inf
        cost, change, excess, inward = 0, 0.0, 0.0, 1 / _SLACK if n_members > 256 and not certain else 1.0
        for i in span(components.starts, c):
            state = components.members[i]
            lower, best, upper, resting = -np.inf, 0.0, -np.inf, False
            for row in span(model.first_row, state):
                if model.R[row] > -np.inf:
                    low, value, high, leaves = _exit_value(
                        model, bounds, row, state, components.label, False, widening
                    )
                    if low > lower or (resting and low == lower):
                        lower, best, resting, policy[state] = low, value, not leaves, row
                    upper = max(upper, high if high < np.inf else np.inf)  # NaN fails the test too
                    cost += model.offsets[row + 1] - model.offsets[row]
                    backups += model.live[state]
            if not upper - lower < np.inf:
                credit = -np.inf
            upper = min(upper, ceiling)
            fall, rise = bounds[state, LOWER] - lower, upper - bounds[state, UPPER]
            moved = max(max(fall, rise), -inward * min(fall, rise))
            change = max(change, moved)
            excess = max(excess, moved - WIDENING / 2 * max(-bounds[state, LOWER], bounds[state, UPPER]))
            bounds[state, LOWER], bounds[state, VALUE], bounds[state, UPPER] = lower, best, upper
        effort += cost
        if widening:
            credit += (0.0 if sweeps else allowance * n_members) - cost
            sweeps += 1
        if not widening or not excess:
            c, sweeps = c + 1, 0
        elif sweeps % _REVIEW == 0:
            digits_left = np.log(change / max(change - excess, 1e-15 * change))
            if sweeps * cost > credit / 8 and _REVIEW * cost * digits_left > credit * np.log(
                earlier / change
            ):
                credit = -np.inf
            earlier = change
    return Progress(credit, c, sweeps, ceiling, earlier, backups)
