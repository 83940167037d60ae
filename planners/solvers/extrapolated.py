"""The route that `solve` takes on a model that mixes fast.

There the error of a sweep soon is the same in every state. Sweeps would remove that part only at
the rate gamma, but it can be estimated and added at once (MacQueen 1966; Porteus 1980). Between
full sweeps, only a shortlist of each state's most promising actions is swept.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints, frozen
from planners.kernels.backups import optimal_sweep
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import residual, rows_within
from planners.kernels.shortlist import shortlisted
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run
from planners.solvers.core.sweeps import count_backups

_MOST_ROUNDS = 20
_MOST_SWEEPS = 200
_MARGIN = 4  # how far behind a shortlisted action may be, in standard deviations of the last change


def extrapolated_iteration(run: Run, live: Ints) -> Proof | None:
    """Rounds of shortlisted sweeps and one full sweep. `None` if the model turns out to mix slowly."""
    model, judge, backups = run.model, run.judge, count_backups(run.model)
    q = model.R.copy()
    values = q[residual(model, np.zeros(len(model.live)), q)[0]]
    margin, enough = 0.0, float(np.ptp(values)) / 30  # the first shortlist is a guess, worth few sweeps
    for _ in range(_MOST_ROUNDS):
        shortlist = shortlisted(model, rows_within(model, values, q, margin))
        sweeps = _settle(run, shortlist, live, values, enough)
        if sweeps is None:
            return None
        proof = judge.quick(values)
        q, change = proof.q, proof.q[proof.policy] - values
        largest = float(np.abs(change).max())
        run.backups += backups + sweeps * count_backups(shortlist)
        run.record(values, largest, proof.policy, sweeps)
        if judge.accepts(proof) or largest <= _tolerance(run, proof.scale):
            return proof
        values, margin, enough = q[proof.policy], _MARGIN * float(change.std()), 0.0
    return None


def _settle(run: Run, model: Model, live: Ints, values: Floats, enough: float) -> int | None:
    """Sweep `values` until they change by no more than is `enough`, or needed. Counts the sweeps."""
    states, swept = live.astype(np.uint32), np.zeros(len(values))
    kept = np.zeros(len(values))  # how much of a shift in all values a state's backup passes on
    optimal_sweep(
        model._replace(R=frozen(np.zeros(len(model.R)))), states, model.live.astype(float), kept, None
    )
    lost = len(live) - float(kept.sum())
    for sweeps in range(1, _MOST_SWEEPS):
        change = optimal_sweep(model, states, values, swept, None)
        shift = float(swept.sum() - values.sum()) / lost if lost > 1e-13 * len(live) else 0.0
        np.add(swept, shift * kept, out=values)
        if change <= max(enough, _tolerance(run, float(np.abs(values).max()))):
            return sweeps
        if not change < np.inf:
            break
    return None


def _tolerance(run: Run, scale: float) -> float:
    return max(0.45 * run.judge.epsilon(scale) * (1 - run.model.gamma), 64 * EPS * scale)
