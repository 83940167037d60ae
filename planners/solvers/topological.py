"""The route that `solve` takes on a model with few cycles, or with cycles that are soon left.

Strong components are solved one at a time, successors first (Dai, Mausam, Weld and Goldsmith 2011).
The proof comes with the sweeps, so even at gamma 1 nothing is merged or evaluated.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.backups import action_values
from planners.kernels.components import Components, strong_components
from planners.kernels.intervals import Progress, sweep_components
from planners.kernels.model import EPS, Model
from planners.kernels.rows import kept_rows, sealed, with_rows
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run

# What the other routes cost, in sweeps of the whole model and in outcomes that Python's time would read.
_DISCOUNTED_COST = 30, 30_000
_UNDISCOUNTED_COST = 150, 300_000
_UNDERFLOW = 1e-200


def topological_iteration(run: Run) -> Proof | None:
    """The optimum, or `None` if the sweeps of some component would take longer than another route."""
    model, n = run.model, len(run.model.live)
    components = strong_components(model.offsets[model.first_row], model.next_state)
    sizes, size = components.sizes, len(model.probability)
    cyclic = (sizes > 1)[components.label]
    n_cyclic = int(np.count_nonzero(cyclic))
    sweeps, overhead = _DISCOUNTED_COST if model.gamma < 1 else _UNDISCOUNTED_COST
    if model.gamma < 1 and 2 * sizes.max() > n and sweeps * size > overhead:
        return None  # with a discount, other sweeps are quicker and need no costly proof
    sweep = _sweep_a_copy if 8 * size > overhead and 8 * n_cyclic > n else _sweep
    bounds, policy, progress = sweep(
        model, components, sweeps * size / max(1, n_cyclic), overhead + 8.0 * size
    )
    run.backups += progress.backups
    if progress.credit < 0:
        return None
    lower, values, upper = bounds.T
    values = values + 0.0  # a copy, without -0
    errors = np.maximum(upper - values, values - lower) * (1 + 4 * EPS) + _UNDERFLOW
    bound = float(errors.max())
    proof = Proof(values, policy, action_values(model, values), 0.0, run.judge.scale(values), bound)
    if not run.judge.serves_every_state(proof) and (2 * errors <= run.judge.local_epsilons(values)).all():
        proof = proof._replace(errors=errors)
    # At gamma 1 each step costs the lower bound something, unless that is 0, so the way is short. Steps on
    # cycles cost more than others, so where moves are certain it need not be the shortest.
    certain = size == len(model.R)
    if model is run.reduction.original and model.gamma == 1 and not (certain and n_cyclic):
        aimless = run.mdp.goals is None and not certain  # any ending will do, and without a cycle one comes
        proof = proof._replace(dawdling=(values == 0) & (cyclic | (not aimless)))
    return proof


def _sweep(
    model: Model, components: Components, allowance: float, credit: float
) -> tuple[Floats, Ints, Progress]:
    bounds, policy = np.zeros((len(model.live), 3)), model.first_row[:-1].copy()
    progress = Progress(credit)
    while progress.credit >= 0 and progress.component < len(components.starts) - 1:
        progress = sweep_components(model, components, bounds, policy, allowance, progress)
    return bounds, policy, progress


def _sweep_a_copy(model: Model, components: Components, *budget: float) -> tuple[Floats, Ints, Progress]:
    """Rows that are read many times are worth laying out in the order of the sweeps."""
    label, members, starts = components
    place, numbers = np.empty(len(members), np.uint32), np.arange(len(members), dtype=np.uint32)
    place[members] = numbers
    rows, first_row = kept_rows(model, model.R > -np.inf, members)
    copy = with_rows(model, rows, first_row)
    copy = sealed(copy._replace(next_state=place.take(copy.next_state), live=model.live[members]))
    bounds, policy, progress = _sweep(copy, Components(label[members], numbers, starts), *budget)
    return bounds.take(place, axis=0), rows[policy[place]], progress
