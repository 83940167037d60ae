"""The route that `solve` takes on a deterministic model in which only endings can pay."""

import numpy as np

from planners.kernels.dijkstra import NONE, Links, best_ways, link_rows
from planners.kernels.model import EPS
from planners.solvers.core.proof import Proof
from planners.solvers.core.run import Run


def shortest_paths(run: Run) -> Proof | None:
    """The best way to an ending, or `None` if the model is not of this kind."""
    model, n = run.model, len(run.model.live)
    if run.mdp.extent.most_outcomes > 1:
        return None
    values = np.full(n, -np.inf)
    links = Links(np.full(n, NONE, np.uint32), np.empty(len(model.R), np.uint32))
    cheapest, backups = link_rows(model, links, values)
    if cheapest > 0 or (cheapest == 0 and model.gamma == 1):
        return None
    never_ending = cheapest / (1 - model.gamma) if model.gamma < 1 else -np.inf  # is worth at most this
    np.maximum(values, never_ending, out=values)
    best_ways(model, links, values, np.flatnonzero((values > never_ending) & (links.last != NONE)))
    run.backups += backups
    proof = run.judge.quick(values)
    if model.gamma < 1:
        return proof

    # Each value is a sum along a way, rounded at each step. No best way visits a state twice, or pays for
    # more steps than the values span.
    if not -cheapest > 4 * EPS * proof.scale or run.mdp.extent.largest_reward * n == np.inf:
        return None
    lost = np.flatnonzero(values == -np.inf)
    proof.policy[lost] = model.first_row[lost] + run.mdp.available[lost].argmax(axis=1)
    bound = min(n, 4 * proof.scale / -cheapest + 1) * EPS * proof.scale
    return proof._replace(bound=bound, dawdling=np.zeros(n, bool))
