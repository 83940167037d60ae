"""The route that `solve` takes on a model with few cycles, or with cycles that are soon left.

Strong components are solved one at a time, successors first (Dai, Mausam, Weld and Goldsmith 2011).
The proof comes with the sweeps, so even at gamma 1 nothing is merged or evaluated.
"""

import numpy as np

from gridmdp_envs.model.arrays import Ints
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
_UNDERFLOW = 1e-300


def topological_iteration(run: Run) -> Proof | None:
    """The optimum, or `None` if the sweeps of some component would take longer than another route."""
    model, n = run.model, len(run.model.live)
    components = strong_components(model.offsets[model.first_row], model.next_state)
    sizes = components.sizes
    cyclic = (sizes > 1)[components.label]
    sweeps, overhead = _DISCOUNTED_COST if model.gamma < 1 else _UNDISCOUNTED_COST
    if model.gamma < 1 and 2 * sizes.max() > n and sweeps * len(model.probability) > overhead:
        return None  # with a discount, other sweeps are quicker and need no costly proof
    allowance = sweeps * len(model.probability) / max(1, int(np.count_nonzero(cyclic)))
    copied = len(model.probability) > overhead / 8 and 8 * np.count_nonzero(cyclic) > n
    swept, components, place, rows = (
        _in_order(model, components) if copied else (model, components, None, None)
    )
    bounds, policy = np.zeros((n, 3)), np.empty(n, np.int64)
    progress = Progress(float(overhead + 8 * len(model.probability)))
    while progress.credit >= 0 and progress.component < len(components.starts) - 1:
        progress = sweep_components(swept, components, bounds, policy, allowance, progress)
    run.backups += progress.backups
    if progress.credit < 0:
        return None
    if place is not None and rows is not None:
        bounds, policy = bounds.take(place, axis=0), rows[policy[place]]
    lower, values, upper = bounds.T
    values = values + 0.0  # a copy, without -0
    errors = np.maximum(upper - values, values - lower) * (1 + 4 * EPS) + _UNDERFLOW
    bound = float(errors.max())
    proof = Proof(values, policy, action_values(model, values), 0.0, run.judge.scale(values), bound)
    if not run.judge.serves_every_state(proof) and (2 * errors <= run.judge.local_epsilons(values)).all():
        proof = proof._replace(errors=errors)
    if model is run.reduction.original:  # a step has its cost in the lower bound, unless that is 0 or fades
        proof = proof._replace(dawdling=cyclic & (values == 0) if model.gamma == 1 else cyclic)
    return proof


def _in_order(model: Model, components: Components) -> tuple[Model, Components, Ints, Ints]:
    """The available rows, copied in the order of sweeping; their components; each state's new number; and
    the row that each was copied from.
    """
    label, members, starts = components
    place, numbers = np.empty_like(members), np.arange(len(members), dtype=members.dtype)
    place[members] = numbers
    rows, first_row = kept_rows(model, model.R > -np.inf, members)
    copy = with_rows(model, rows, first_row)
    copy = copy._replace(next_state=place.take(copy.next_state), live=model.live[members])
    return sealed(copy), Components(label[members], numbers, starts), place, rows
