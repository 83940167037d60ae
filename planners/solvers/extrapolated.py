"""The route that `solve` takes on a model that mixes fast.

There the error of a sweep soon is the same in every state. Sweeps would remove that part only at
the rate gamma, but it can be estimated and added at once (MacQueen 1966; Porteus 1980). Between
full sweeps, only a shortlist of each state's most promising actions is swept.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.backups import best_rows, count_backups
from planners.kernels.extrapolation import extrapolate
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import rows_within
from planners.kernels.rows import shortlisted
from planners.solvers.core.proof import DEFAULT_ACCURACY, Proof
from planners.solvers.core.run import Run

_MOST_ROUNDS = 20
_FEW_OUTCOMES = 3000  # sweeping these takes less time than choosing among them
_OUTCOMES_PER_CALL = 500_000_000  # a fraction of a second, after which Python can answer Ctrl-C


def extrapolated_iteration(run: Run) -> Proof | None:
    """Rounds of shortlisted sweeps and one full sweep. `None` if the model turns out to mix slowly."""
    model, judge, backups = run.model, run.judge, count_backups(run.model)
    per_epsilon = 0.45 * (1 - model.gamma)
    absolute = 0.0 if judge.asked is None else per_epsilon * judge.asked
    relative = per_epsilon * DEFAULT_ACCURACY if judge.asked is None else 0.0
    values, live = np.zeros(len(model.live)), model.live.astype(float)
    proof = None
    for _ in range(_MOST_ROUNDS):
        shortlist, rough = model, 0.0
        if len(model.probability) > _FEW_OUTCOMES:
            values, shortlist, rough = _shortlist(model, values, proof)
        size = len(shortlist.R) * len(model.probability) // len(model.R)
        most = 16 + _OUTCOMES_PER_CALL // size
        q = np.empty(len(shortlist.R))
        sweeps, settled = extrapolate(shortlist, values, q, live, max(absolute, rough), relative, most)
        run.backups += sweeps * (backups if shortlist is model else count_backups(shortlist))
        if not settled:
            break
        proof = judge.quick(values)
        run.backups += backups
        run.record(values, proof.residual, proof.policy, sweeps)
        if judge.accepts(proof) or proof.residual <= max(absolute, 64 * EPS * proof.scale):
            return proof
    return None


def _shortlist(model: Model, values: Floats, last: Proof | None) -> tuple[Floats, Model, float]:
    """The backed-up values; the actions that changes still to come might make the best; and, if those
    are many and only the likeliest are listed, the rough accuracy that sweeping them is worth.
    """
    q = model.R.copy() if last is None else last.q
    backed_up = q[best_rows(model, q) if last is None else last.policy]
    changes, sensitivity = backed_up - values, _sensitivity(model)
    unit = float(np.abs(changes).max()) or 1.0  # so that no square overflows
    spread = unit * float((changes / unit).std())
    keep = rows_within(
        model, backed_up, q, sensitivity * max(6 * spread, 1.2 * (changes.max() - changes.mean()))
    )
    surplus = (np.count_nonzero(keep) - _FEW_OUTCOMES / 4) / len(values) - 1
    if surplus <= (1 if last is None else 0.5):
        return backed_up, shortlisted(model, keep), 0.0
    keep = rows_within(model, backed_up, q, 0.0 if last is None else 4 * sensitivity * spread)
    return backed_up, shortlisted(model, keep), spread / (4 if last is None else 8)


def _sensitivity(model: Model) -> float:
    """The standard deviation of the gap between two actions, if each value has noise of deviation 1."""
    rows = range(0, len(model.R), 1 + len(model.R) // 8)
    chances = np.concatenate([model.probability[model.offsets[row] : model.offsets[row + 1]] for row in rows])
    return float(np.sqrt(2 * (chances * chances).sum() / len(rows)))
