"""The route that `solve` takes on a model that mixes slowly, such as a map.

Value flows outward from the rewards, so states are swept in place in that order, from a low start
that news of a reward always beats. Blocks of states that have settled are passed over. Where
slow cycles keep the sweeps from settling, the greedy policy is evaluated exactly between them.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.backups import count_backups
from planners.kernels.model import EPS
from planners.kernels.ordered import arrange, break_ties, settle, typical_reward
from planners.kernels.packing import pack
from planners.solvers.core.chain import Chain
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run

_PATCHES_PER_CALL = 50_000_000  # a fraction of a second, after which Python can answer Ctrl-C
_EVALUATION_COST = 150  # in sweeps
_MOST_EVALUATIONS = 100


def ordered_iteration(run: Run, live: Ints) -> Proof:
    """Sweep until the residual is small enough for the quick proof, or as small as rounding lets it be."""
    model, judge = run.model, run.judge
    if not len(live):
        return judge.quick(np.zeros(len(model.live)))
    floor = _floor(run, live)
    patches, readers, order, depth, swept, pending = arrange(pack(model, fold=True), floor)
    values, route = np.zeros(len(model.live)), int(depth.max()) + 1
    backups, leak = count_backups(model), 1 - model.gamma or 1 / (64 * route)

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
        sweeps, updates, settled = settle(patches, readers, swept, pending, enough, min(patience, per_call))
        values[order] = swept[:-1]
        patience -= min(patience, per_call)
        run.backups += updates * backups // len(order)
        run.record(values, float(pending.max()), count=sweeps)
        scale = judge.scale(values)
        previous, enough = enough, tolerance(scale, judge.aim(values, scale))
        if settled and previous <= 1.05 * enough:
            break
        if not settled and not patience:
            evaluations += 1
            values = _greedy_values(run, values)
            exact = judge.quick(values)
            run.backups += 2 * backups
            if evaluations > _MOST_EVALUATIONS or exact.residual <= 64 * EPS * exact.scale:
                break  # sweeps would only stir the rounding
            swept[:-1], pending[:] = values[order], np.inf
            patience = _EVALUATION_COST * sweep_cost

    # Far from the rewards, actions can tie in float64 although one of them is the way there.
    proof = judge.quick(values)
    break_ties(model, proof.q, depth, proof.policy)
    return proof


def _floor(run: Run, live: Ints) -> float:
    """A start that is low enough for most states: a typical step's cost, paid for a very long time."""
    model = run.model
    cost = min(0.0, typical_reward(model, live[:: 1 + len(live) // 64].copy()))
    if model.gamma == 1:
        return 4 * len(live) * cost + run.mdp.extent.lowest_reward
    return cost * min(1 / (1 - model.gamma), max(1000, 4 * len(live)))


def _greedy_values(run: Run, values: Floats) -> Floats:
    policy = run.judge.stopping(run.greedy(values))
    return Chain.of(run.model, policy).total(run.model.R[policy])
