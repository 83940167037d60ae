"""The route that `solve` takes on a model that mixes slowly, such as a map.

Value flows outward from the rewards, so states are swept in place in that order, from a low start
that news of a reward always beats. The sweeps reach a little further each time, so that a state first
reads neighbours that have nearly settled, and they pass over blocks that have. A task that goes on
forever converges only at the rate gamma, so there they are accelerated. Where slow cycles still keep
them from settling, the greedy policy is evaluated exactly between them.
"""

from itertools import count

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.anderson import mix
from planners.kernels.backups import count_backups
from planners.kernels.model import EPS
from planners.kernels.ordered import BLOCK, outward_order, readers_of, renumbered, settle
from planners.kernels.packing import pack
from planners.kernels.patches import optimal_sweep
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run

_PATCHES_PER_CALL = 50_000_000  # a fraction of a second, after which Python can answer Ctrl-C
_EVALUATION_COST = 150  # in sweeps
_MOST_EVALUATIONS = 100
_PACE = 2  # steps from the rewards by which each sweep reaches further
_SWEEPS_PER_MIX = 2
_SWEEPS_PER_ROUND = 32
_PATIENT_ROUNDS = 3  # in which accelerated sweeps must halve their change


def ordered_iteration(run: Run, live: Ints) -> Proof:
    """Sweep until the residual is small enough for the quick proof, or as small as rounding lets it be."""
    model, judge = run.model, run.judge
    if not len(live):
        return judge.quick(np.zeros(len(model.live)))
    sample = live[:: 1 + len(live) // 16].tolist()
    rewards = sorted(max(model.R[model.first_row[state] : model.first_row[state + 1]]) for state in sample)
    typical_reward = float(rewards[(len(rewards) - 1) // 2])
    sweeps = _OrderedSweeps(run, _floor(run, len(live), typical_reward))
    if model.gamma < 1 and (typical_reward > 0 or not model.terminated.any()):
        sweeps.accelerate(len(live) // 16)  # the states around the best rewards set the level of all others
        while len(sweeps.reach):
            sweeps.settle(len(live))
        sweeps.accelerate(len(live))

    # News takes about a sweep for each step backwards on its route. Slower than that is a slow cycle.
    # Costs are in updates, and Python takes its time too.
    per_patch = len(live) / len(sweeps.patches.pattern)
    sweep_cost, per_call = len(live) + int(256 * per_patch), 1 + int(_PATCHES_PER_CALL * per_patch)
    breadth = len(live) // sweeps.route  # a narrow model is cheap to evaluate, however long it is
    patience, evaluations = (_EVALUATION_COST + min(sweeps.route, 16 * breadth)) * sweep_cost, 0
    while True:
        tolerance = sweeps.tolerance
        updates, settled = sweeps.settle(min(patience, per_call))
        patience -= min(patience, updates if settled else per_call)
        values = sweeps.report()
        if settled and tolerance <= 1.05 * sweeps.tolerance:
            return judge.quick(values)
        if not settled and not patience:
            exact, patience = run.evaluated(run.greedy(values)), _EVALUATION_COST * sweep_cost
            evaluations, run.backups = evaluations + 1, run.backups + sweeps.backups
            if evaluations > _MOST_EVALUATIONS or (exact and exact.residual <= 64 * EPS * exact.scale):
                return exact or judge.quick(values)  # sweeps would only stir the rounding
            if exact:
                sweeps.restart(exact.values)


class _OrderedSweeps:
    """The live states, packed and renumbered outward from the rewards, with their values.

    Attributes:
        route: The most steps that a state lies from a reward.
        reach: For each of the next sweeps, the block at which it stops. Later ones take in all.
        tolerance: The change that is small enough, as far as the last report could tell.
    """

    def __init__(self, run: Run, floor: float) -> None:
        patches = pack(run.model, fold=True)
        self._order, depth = outward_order(patches, floor)
        self.patches = renumbered(patches, self._order)
        self._run, self._readers, self._count = run, readers_of(self.patches, BLOCK), 0
        self._values = np.append(np.full(len(self._order), floor), 0.0)
        self._pending = np.full(-(-len(self._order) // BLOCK), np.inf)
        self.route, self.backups = int(depth.max()) + 1, count_backups(run.model)
        self.reach = np.flatnonzero(np.diff(depth[self._order[::BLOCK]] // _PACE)) + 1
        scale = max(-floor, run.mdp.extent.largest_reward)
        self._aim_at(run.judge.epsilon(scale), scale)

    def _aim_at(self, aim: float, scale: float) -> None:
        """The rounding of the largest value is no limit for states of a smaller scale."""
        leak = 1 - self._run.model.gamma or 1 / (64 * self.route)
        self.tolerance = aim * max(0.45 * leak, 2 * EPS * scale / self._run.judge.epsilon(scale))

    def _count_work(self, sweeps: int, updates: int) -> None:
        self._count += sweeps
        self._run.backups += updates * self.backups // len(self._order)

    def report(self) -> Floats:
        """Record the sweeps since the last report, and fit the tolerance to the values. Returns those."""
        run, values = self._run, np.zeros(len(self._run.model.live))
        values[self._order] = self._values[:-1]
        run.record(values, float(self._pending.max()), count=self._count)
        scale, self._count = run.judge.scale(values), 0
        self._aim_at(run.judge.aim(values, scale), scale)
        return values

    def restart(self, values: Floats) -> None:
        """Go on from other values."""
        self._values[:-1], self._pending[:], self.reach = values[self._order], np.inf, self.reach[:0]

    def settle(self, budget: int) -> tuple[int, bool]:
        """Make about `budget` updates at most. Returns their number, and whether all has settled."""
        sweeps, updates, settled = settle(
            self.patches, self._readers, self._values, self._pending, self.reach, self.tolerance, budget
        )
        self.reach = self.reach[sweeps:]
        self._count_work(sweeps, updates)
        return updates, settled

    def accelerate(self, n: int) -> None:
        """Sweep the first `n` states with Anderson acceleration, until they settle or stall."""
        values, states, is_all = self._values, np.arange(n, dtype=np.uint32), n == len(self._order)
        start, (results, steps) = values[:n].copy(), np.zeros((2, 2, n))
        self.reach = self.reach[self.reach * BLOCK > n]
        changes: list[float] = []
        for sweeps in count(1):
            change = optimal_sweep(self.patches, states, values, values, None)
            self._count_work(1, n)
            changes = changes or [change] * _PATIENT_ROUNDS
            if change <= self.tolerance or sweeps % _SWEEPS_PER_ROUND == 0:
                if is_all:
                    self._pending[:] = change
                    self.report()
                if change <= self.tolerance or not change < changes[-_PATIENT_ROUNDS] / 2:
                    return
                changes.append(change)
            if sweeps % _SWEEPS_PER_MIX == 0:
                mix(start, values[:n], results, steps, sweeps // _SWEEPS_PER_MIX - 1)


def _floor(run: Run, n_live: int, typical_reward: float) -> float:
    """A start that is low enough for most states: a typical step's cost, paid for a very long time."""
    cost, gamma = min(0.0, typical_reward), run.model.gamma
    if gamma == 1:
        return 4 * n_live * cost + run.mdp.extent.lowest_reward
    return cost * min(1 / (1 - gamma), max(1000, 4 * n_live))
