"""The route that `solve` takes on a model that mixes fast.

There the error of a sweep soon is the same in every state. Sweeps would remove that part only at
the rate gamma, but it can be estimated and added at once (MacQueen 1966; Porteus 1980).
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.backups import best_rows, policy_sweep
from planners.kernels.model import EPS, Model
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run
from planners.solvers.core.sweeps import count_backups

_MOST_POLICIES = 30
_MOST_SWEEPS = 150


def extrapolated_iteration(run: Run, live: Ints) -> Proof | None:
    """Modified policy iteration with that correction. `None` if the model turns out to mix slowly."""
    model, judge, backups = run.model, run.judge, count_backups(run.model)
    policy = best_rows(model, model.R.copy())
    values = np.zeros(len(policy))
    gain = float(np.ptp(model.R[policy]))
    for _ in range(_MOST_POLICIES):
        if model.gamma == 1:
            policy = judge.graph.ending_policy(policy)
        sweeps = _evaluate(run, live, policy - model.first_row[:-1], values, gain)
        if sweeps is None:
            return None
        proof = judge.quick(values)
        run.backups += backups + sweeps * len(live)
        gain = float((proof.q[proof.policy] - proof.q[policy]).max())
        run.record(values, gain, proof.policy, sweeps)
        if judge.accepts(proof) or (gain <= proof.rounding and run.iterations > 1 and sweeps <= 1):
            return proof
        policy, values = proof.policy, proof.q[proof.policy]
    return None


def _evaluate(run: Run, live: Ints, actions: Ints, values: Floats, gain: float) -> int | None:
    """Sweep `values` towards the policy's, closely if the last improvement's `gain` was small."""
    model, states = run.model, live.astype(np.uint32)
    leak = _leak(model, states, actions)
    swept, total_leak = np.zeros(len(values)), float(leak.sum())
    for sweeps in range(1, _MOST_SWEEPS):
        change = policy_sweep(model, states, values, swept, actions)
        shift = float(swept.sum() - values.sum()) / total_leak if total_leak > 0 else 0.0
        np.multiply(model.live - leak, shift, out=values)
        values += swept
        scale = float(np.abs(values).max())
        needed = run.judge.epsilon(scale) * total_leak / len(live) / 4
        if change <= max(needed, 64 * EPS * scale, gain / 100):
            return sweeps
        if not change < np.inf:
            break
    return None


def _leak(model: Model, states: Ints, actions: Ints) -> Floats:
    """How much of a shift in all values each state's backup loses, by the discount or by ending."""
    kept = np.zeros(len(actions))
    policy_sweep(model, states, model.live.astype(float), kept, actions)
    leak: Floats = np.where(model.live, 1 - (kept - model.R[model.first_row[:-1] + actions]), 0.0)
    return leak
