"""The most that any policy can earn or win from the start, within a number of steps."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from planners.kernels.changes import first_values
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import start_value
from planners.scoring.cache import per_model
from planners.scoring.faint import smallest_reward
from planners.scoring.flow import fewest_steps, is_costly
from planners.scoring.optimum import ending_chances, steps_to_goal
from planners.scoring.parts import start_values
from planners.solvers.backward_induction import Induction
from planners.solvers.core.sweeps import mixes_fast
from planners.solvers.problem import check_no_overflow

_CORRIDOR = 16  # steps to either side of a shortest route


class Best(NamedTuple):
    """A figure from the start, and from each part's if the model has parts."""

    overall: float
    parts: Floats


@per_model
def best_return(mdp: MDP, horizon: int) -> Best:
    """The greatest expected return, undiscounted."""
    return _from_start(mdp, _values(mdp, None, horizon))


@per_model
def best_success(mdp: MDP, horizon: int) -> Best:
    """The greatest chance of ending in a goal."""
    if steps_to_goal(mdp) > horizon:
        return _from_start(mdp, np.zeros(mdp.n_states))
    wins = ending_chances(mdp, in_goal=True)
    paid = np.where(mdp.live[:, None] | (fewest_steps(mdp) < np.inf)[:, None], wins, 0.0)
    if mdp.reward_decay is None:
        best, prize = best_return(mdp, horizon), mdp.extent.highest_reward
        if np.array_equal(paid, mdp.R):  # only the goal pays, so the two are one
            return best
        # Where nothing but a win pays, it takes a sure win to earn the whole prize.
        if mdp.parts is None and 0 < prize <= best.overall and (prize * wins >= mdp.R).all():
            return _from_start(mdp, np.ones(mdp.n_states))
    return _from_start(mdp, _values(mdp, paid, horizon))


def _from_start(mdp: MDP, values: Floats) -> Best:
    parts = np.empty(0) if mdp.parts is None else start_values(mdp, values)
    return Best(start_value(mdp.initial, values), parts)


def _values(mdp: MDP, rewards: Floats | None, horizon: int) -> Floats:
    """Backward induction on `rewards` or the model's own, good only for the states where episodes start."""
    induction = Induction(mdp.replace(gamma=1), rewards)
    model = induction.model
    if not is_costly(mdp, horizon) or induction.has_clock or mixes_fast(model, np.flatnonzero(model.live)):
        return induction.best_values(horizon)
    if (ceiling := _ceiling_if_reached(mdp, model, horizon)) is not None:
        return np.full(mdp.n_states, ceiling)
    # What is passed over must be rounding beside the answer, whose size is a guess until it is known.
    size = 1e-6 * (min(1.0, smallest_reward(mdp)) if rewards is None else 1.0) * (mdp.parts is None)
    values = first_values(model, horizon, fewest_steps(mdp), EPS * size / 2)
    if abs(start_value(mdp.initial, values)) < size:
        values = first_values(model, horizon, fewest_steps(mdp), 0.0)
    check_no_overflow(values)
    return values


def _ceiling_if_reached(mdp: MDP, model: Model, horizon: int) -> float | None:
    """The most that an ending pays, if nothing else pays and a policy is all but sure to get that.

    No policy earns more. One that keeps near a shortest route earns no more than the best, and is quick to
    find. Where the two bounds meet, the rest of the model need not be looked at.
    """
    starts, paying = np.flatnonzero(mdp.initial), np.flatnonzero(model.R > 0)
    ending = sum(ending_chances(mdp, in_goal=goal).ravel()[paying] for goal in (True, False))
    if len(starts) > 1 or not len(paying) or not np.all(ending):
        return None
    prizes = model.R[paying] / ending
    ceiling, end = float(prizes.max()), paying[prizes.argmax()] // mdp.n_actions
    if fewest_steps(mdp)[end] >= horizon or 4 * (near := _corridor(mdp, starts[0], end)).sum() > mdp.n_states:
        return None
    worst = horizon * float(model.R.min(initial=0.0, where=model.R > -np.inf))
    values = first_values(model, horizon, np.where(near, 0.0, np.inf), 0.0, worst)
    return ceiling if values[starts[0]] >= ceiling * (1 - 2 * horizon * EPS) else None


def _corridor(mdp: MDP, start: int, end: int) -> Bools:
    """The states a few steps from a shortest route."""
    offsets, probability, next_state, _, _ = mdp.outcomes
    graph = csr_array(
        (probability, next_state, offsets[:: mdp.n_actions].copy()), (mdp.n_states, mdp.n_states)
    )
    before, near = breadth_first_order(graph, start)[1], np.zeros(mdp.n_states, bool)
    while end >= 0:
        near[end], end = True, before[end]
    for _ in range(_CORRIDOR):
        near[graph[np.flatnonzero(near)].indices] = True
    return near
