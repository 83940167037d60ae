"""The route that `solve` takes on a deterministic model in which only endings can pay."""

import numpy as np

from planners.kernels.backups import best_rows, count_backups
from planners.kernels.dijkstra import best_ways
from planners.kernels.model import EPS
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run


def shortest_paths(run: Run) -> Proof | None:
    """The best way to an ending, or `None` if the model is not of this kind."""
    model, n = run.model, len(run.model.live)
    if run.mdp.extent.most_outcomes > 1:
        return None
    endings = model.terminated.nonzero()[0]
    cheapest = float(model.R.max(initial=-np.inf, where=~model.terminated))
    if not len(endings) or cheapest > 0 or (cheapest == 0 and model.gamma == 1):
        return None
    never_ending = cheapest / (1 - model.gamma) if model.gamma < 1 else -np.inf  # is worth at most this
    values = np.full(n, never_ending)
    values[~model.live] = 0.0
    np.maximum.at(values, endings // run.mdp.n_actions, model.R[endings])
    best_ways(model, values, never_ending)
    run.backups += count_backups(model)
    proof = run.judge.quick(values)
    if model.gamma < 1:
        return proof

    # Each value is a sum along a way, rounded at each step. No best way visits a state twice, or pays for
    # more steps than the values span.
    lost = values == -np.inf
    if lost.any():
        if model.reward.min(initial=0.0, where=model.R > -np.inf) * n == -np.inf:
            return None  # it may be an overflow
        proof.policy[lost] = best_rows(model, model.R)[lost]
    steps = min(n, 4 * proof.scale / -cheapest + 1)
    return proof._replace(bound=steps * EPS * proof.scale) if -cheapest > 4 * EPS * proof.scale else None
