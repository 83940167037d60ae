"""Where an agent loses on a task whose totals are infinite: within a time limit, or per step.

With the best gain g and its bias h, an agent's gain falls short by (Puterman 1994, section 9.1)

    sum over s, a of  visits(s, a) * (g(s) - P g)  +  frequency(s, a) * (g(s) + h(s) - R - P h)

The first term is lost on the way to a recurrent class, and the second inside it.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, frozen
from planners.kernels.model import Model
from planners.kernels.residuals import advantages
from planners.scoring.agents import Behaviour
from planners.scoring.cache import per_model
from planners.scoring.faint import TIE
from planners.scoring.flow import follow_plan, products
from planners.scoring.mistakes import Losses
from planners.scoring.step_gaps import StepGaps
from planners.solvers.average import solve_average
from planners.solvers.core.chain import Chain


class LongRunGaps(NamedTuple):
    """What each action gives up, `(S, A)` each.

    Attributes:
        gain: In reward per step.
        overall: In the total: `inf` if it gives up gain, and otherwise the bias that it gives up.
        error_bound: That of the best gain.
    """

    gain: Floats
    overall: Floats
    error_bound: float


@per_model
def long_run_gaps(mdp: MDP) -> LongRunGaps:
    """The action gaps under the average reward. `mdp` has gamma 1."""
    best, model = solve_average(mdp), Model.of(mdp)
    gain, bias = best.gain[:, None], best.bias[:, None]
    rise, rise_error = (part.reshape(mdp.R.shape) for part in advantages(model, best.gain.copy(), False))
    surplus, error = (part.reshape(mdp.R.shape) for part in advantages(model, best.bias.copy(), True))
    others = np.arange(mdp.n_actions) != best.policy[:, None]
    loses_gain = others & (-rise > rise_error + TIE * np.abs(gain))
    loses_bias = others & (gain - surplus > error + TIE * (np.abs(gain) + np.abs(bias)))
    overall = np.where(loses_gain, np.inf, np.where(loses_bias, gain - surplus, 0.0))
    return LongRunGaps(frozen(np.where(loses_gain, -rise, 0.0)), frozen(overall), best.error_bound)


def losses_per_step(mdp: MDP, policy: Behaviour) -> Losses:
    """Where `policy` loses reward per step in the long run."""
    gaps, table = long_run_gaps(mdp), policy.table
    planned, start = follow_plan(mdp, policy.plan, mdp.initial, 1.0)
    chain = Chain(Model.of(mdp), table.flatten())
    stationary = chain.stationary  # first, since it may move the anchors
    counts = chain.visits(start)
    frequency = stationary * np.append(counts[chain.anchors], 0.0)[chain.recurrent_class]
    visits = planned + (counts + frequency)[:, None] * table
    lasting = products(frequency[:, None] * table, np.where(gaps.gain > 0, 0.0, gaps.overall))
    return Losses((visits * gaps.gain + lasting).sum(axis=1), visits, gaps.overall)


def losses_within(mdp: MDP, policy: Behaviour, gaps_at: StepGaps, horizon: int) -> Losses:
    """Where it loses in `horizon` steps. A state's actions and gaps are those of its costliest step."""
    moves, mass = Model.of(mdp).ahead().T, mdp.initial
    losses = Losses(np.zeros(mdp.n_states), np.zeros(mdp.R.shape), np.zeros(mdp.R.shape))
    costliest = np.zeros(mdp.n_states)
    for step in range(horizon):
        visits = mass[:, None] * policy.at(step)
        states = np.flatnonzero(mass)
        gaps = gaps_at(step, states)
        lost = products(visits[states], gaps).sum(axis=1)
        losses.shares[states] += lost
        is_worst = lost > costliest[states]
        worst = states[is_worst]
        costliest[worst], losses.visits[worst], losses.gaps[worst] = (
            lost[is_worst],
            visits[worst],
            gaps[is_worst],
        )
        mass = moves @ visits.ravel()
    return losses
