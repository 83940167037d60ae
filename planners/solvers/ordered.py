"""The route that `solve` takes on a model that mixes slowly, such as a map.

Value flows outward from the rewards, so states are swept in place in that order, from a low start
that news of a reward always beats. The sweeps reach a little further each time, so that a state first
reads neighbours that have nearly settled, and they pass over blocks that have. A task that goes on
forever converges only at the rate gamma, so there they are accelerated. Where slow cycles still keep
them from settling, the greedy policy is evaluated exactly between them.
"""

import numpy as np

from gridmdp_envs.model.arrays import Ints
from planners.kernels.backups import count_backups
from planners.kernels.model import EPS
from planners.kernels.ordered import BLOCK, arrange, break_ties, settle
from planners.kernels.packing import pack
from planners.solvers.core.anderson import Anderson
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run

_PATCHES_PER_CALL = 50_000_000  # a fraction of a second, after which Python can answer Ctrl-C
_EVALUATION_COST = 150  # in sweeps
_MOST_EVALUATIONS = 100
_PACE = 2  # steps from the rewards by which each sweep reaches further
_SWEEPS_PER_MIX = 4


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
    endless = model.gamma < 1 and (typical > 0 or not model.terminated.any())
    anderson = Anderson(len(swept)) if endless else None
    reach = np.flatnonzero(np.diff(depth[order[::BLOCK]] // _PACE))[: 0 if endless else None] + 1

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
    while True:
        before, most = swept.copy(), _SWEEPS_PER_MIX if anderson else per_call
        budget = per_call if anderson else min(patience, per_call)
        sweeps, updates, settled = settle(patches, readers, swept, pending, reach, enough, most, budget)
        reach, patience = reach[sweeps:], patience - min(patience, updates if anderson else budget)
        run.backups += updates * backups // len(order)
        change = float(pending.max())
        if anderson and change > enough and patience:
            swept[:], pending[:] = anderson.mixed(before, swept), np.inf
            if not run.is_watched and change > 1e3 * enough:
                run.iterations += sweeps
                continue
        values[order] = swept[:-1]
        run.record(values, change, count=sweeps)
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
            patience, anderson = _EVALUATION_COST * sweep_cost, None

    # Far from the rewards, actions can tie in float64 although one of them is the way there.
    proof = judge.quick(values)
    break_ties(model, proof.q, depth, proof.policy)
    return proof


def _floor(run: Run, n_live: int, typical_reward: float) -> float:
    """A start that is low enough for most states: a typical step's cost, paid for a very long time."""
    cost, gamma = min(0.0, float(typical_reward)), run.model.gamma
    if gamma == 1:
        return 4 * n_live * cost + run.mdp.extent.lowest_reward
    return cost * min(1 / (1 - gamma), max(1000, 4 * n_live))
