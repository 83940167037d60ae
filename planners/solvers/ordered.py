"""The route that `solve` takes on a model that mixes slowly, such as a map.

Value flows outward from the rewards, so states are swept in place in that order, from a low start
that news of a reward always beats. The sweeps reach a little further each time, so that a state first
reads neighbours that have nearly settled, and they pass over blocks that have. A task that goes on
forever converges only at the rate gamma, so there they are accelerated. Where slow cycles still keep
them from settling, the greedy policy is evaluated exactly between them.
"""

from collections.abc import Callable, Iterator

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.anderson import mix
from planners.kernels.backups import count_backups
from planners.kernels.model import EPS
from planners.kernels.ordered import BLOCK, arrange, break_ties, settle
from planners.kernels.packing import pack
from planners.kernels.patches import Patches, optimal_sweep
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run

_PATCHES_PER_CALL = 50_000_000  # a fraction of a second, after which Python can answer Ctrl-C
_EVALUATION_COST = 150  # in sweeps
_MOST_EVALUATIONS = 100
_PACE = 2  # steps from the rewards by which each sweep reaches further
_SWEEPS_PER_MIX = 2
_MIXES_PER_ROUND = 16
_PATIENT_ROUNDS = 8  # in which the change must fall to a tenth


def ordered_iteration(run: Run, live: Ints) -> Proof:
    """Sweep until the residual is small enough for the quick proof, or as small as rounding lets it be."""
    model, judge = run.model, run.judge
    if not len(live):
        return judge.quick(np.zeros(len(model.live)))
    sample = live[:: 1 + len(live) // 16]
    rewards = sorted(model.R[model.first_row[state] : model.first_row[state + 1]].max() for state in sample)
    floor = _floor(run, len(live), typical := rewards[(len(rewards) - 1) // 2])
    patches, readers, order, depth = arrange(pack(model, fold=True), floor)
    swept, pending = np.append(np.full(len(order), floor), 0.0), np.full(-(-len(order) // BLOCK), np.inf)
    values, route = np.zeros(len(model.live)), int(depth.max()) + 1
    backups, leak = count_backups(model), 1 - model.gamma or 1 / (64 * route)
    reach = np.flatnonzero(np.diff(depth[order[::BLOCK]] // _PACE)) + 1

    def tolerance(scale: float, aim: float) -> float:
        """The rounding of the largest value is no limit for states of a smaller scale."""
        return aim * max(0.45 * leak, 2 * EPS * scale / judge.epsilon(scale))

    # News takes about a sweep for each step backwards on its route. Slower than that is a slow cycle.
    # Costs are in updates, and Python takes its time too.
    sweep_cost = len(order) + 256 * len(order) // len(patches.pattern)
    breadth = len(order) // route  # a narrow model is cheap to evaluate, however long it is
    patience, evaluations = (_EVALUATION_COST + min(route, 16 * breadth)) * sweep_cost, 0
    per_call = 1 + _PATCHES_PER_CALL * len(order) // len(patches.pattern)
    scale = max(-floor, run.mdp.extent.largest_reward)
    enough = tolerance(scale, judge.epsilon(scale))
    if model.gamma < 1 and (typical > 0 or not model.terminated.any()):
        nearest = len(order) // 16  # the states around the best rewards set the level of all the others
        sweeps = sum(count for count, _ in _accelerated(patches, swept, nearest, lambda: enough))
        run.backups += sweeps * backups // 16
        reach = reach[reach * BLOCK > nearest]
        while len(reach):
            sweeps, updates, _ = settle(patches, readers, swept, pending, reach, enough, len(order))
            reach, run.backups = reach[sweeps:], run.backups + updates * backups // len(order)
        for sweeps, change in _accelerated(patches, swept, len(order), lambda: enough):
            values[order], pending[:] = swept[:-1], change
            run.backups += sweeps * backups
            run.record(values, change, count=sweeps)
            enough = tolerance(scale := judge.scale(values), judge.aim(values, scale))
    while True:
        sweeps, updates, settled = settle(
            patches, readers, swept, pending, reach, enough, min(patience, per_call)
        )
        values[order], reach = swept[:-1], reach[sweeps:]
        patience -= min(patience, updates if settled else per_call)
        run.backups += updates * backups // len(order)
        run.record(values, float(pending.max()), count=sweeps)
        scale = judge.scale(values)
        previous, enough = enough, tolerance(scale, judge.aim(values, scale))
        if settled and previous <= 1.05 * enough:
            break
        if not settled and not patience:
            evaluations += 1
            values = run.evaluated(run.greedy(values))
            exact = judge.quick(values)
            run.backups += 2 * backups
            if evaluations > _MOST_EVALUATIONS or exact.residual <= 64 * EPS * exact.scale:
                break  # sweeps would only stir the rounding
            swept[:-1], pending[:], reach = values[order], np.inf, reach[:0]
            patience = _EVALUATION_COST * sweep_cost

    # Far from the rewards, actions can tie in float64 although one of them is the way there.
    proof = judge.quick(values)
    break_ties(model, proof.q, depth, proof.policy)
    return proof


def _accelerated(
    patches: Patches, values: Floats, n: int, enough: Callable[[], float]
) -> Iterator[tuple[int, float]]:
    """Sweep the first `n` values until they change by no more than `enough`, or stall. Yields each round's sweeps and change."""
    states, start = np.arange(n, dtype=np.uint32), values[:n].copy()
    results, steps = np.zeros((2, 2, n))
    changes, turn = [np.inf] * _PATIENT_ROUNDS, 0
    while True:
        for sweeps in range(1, _MIXES_PER_ROUND * _SWEEPS_PER_MIX + 1):
            if (turn or sweeps > 1) and (sweeps - 1) % _SWEEPS_PER_MIX == 0:
                mix(start, values[:n], results, steps, turn)
                turn += 1
            if (change := optimal_sweep(patches, states, values, values, None)) <= enough():
                break
        yield sweeps, change
        if change <= enough() or not change < changes[-_PATIENT_ROUNDS] / 10:
            return
        changes.append(change)


def _floor(run: Run, n_live: int, typical_reward: float) -> float:
    """A start that is low enough for most states: a typical step's cost, paid for a very long time."""
    cost, gamma = min(0.0, float(typical_reward)), run.model.gamma
    if gamma == 1:
        return 4 * n_live * cost + run.mdp.extent.lowest_reward
    return cost * min(1 / (1 - gamma), max(1000, 4 * n_live))
