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
from planners.scoring.faint import TIE, reward_sizes
from planners.scoring.flow import follow_plan, moved, products, total
from planners.scoring.mistakes import Losses
from planners.scoring.step_gaps import StepGaps
from planners.solvers.average import solve_average
from planners.solvers.core.chain import Chain
from planners.solvers.core.graph import Graph
from planners.solvers.core.linear import check_steps
from planners.solvers.results import AverageSolution


class LongRunGaps(NamedTuple):
    """What each action gives up, `(S, A)` each.

    Attributes:
        gain: In reward per step.
        overall: In the total: `inf` if it gives up gain, and otherwise the bias that it gives up.
        unproven: `overall`, with the gaps that the rounding of a large bias could explain.
        best, turnover: The optimum, and from the start the gain of its rewards' sizes.
    """

    gain: Floats
    overall: Floats
    unproven: Floats
    best: AverageSolution
    turnover: float


@per_model
def long_run_gaps(mdp: MDP) -> LongRunGaps:
    """The action gaps under the average reward. `mdp` has gamma 1."""
    best, model = solve_average(mdp), Model.of(mdp)
    gain, rows = best.gain[:, None], model.first_row[:-1] + best.policy
    rise, rise_error = (part.reshape(mdp.R.shape) for part in advantages(model, best.gain.copy(), False))
    surplus, error = (part.reshape(mdp.R.shape) for part in advantages(model, best.bias.copy(), True))
    others = np.arange(mdp.n_actions) != best.policy[:, None]
    loses_gain = others & (-rise > rise_error + TIE * np.abs(gain))
    gaps = np.where(others & (gain - surplus > error + TIE * np.abs(gain)), gain - surplus, 0.0)
    gaps[loses_gain] = np.inf
    blur = TIE * np.abs(best.bias)[:, None] * Graph(model).chance_to_move.reshape(mdp.R.shape)
    turnover = float(mdp.initial @ Chain.of(model, rows).gain(reward_sizes(mdp).ravel()[rows]))
    overall = frozen(np.where(gaps > error + blur, gaps, 0.0))
    return LongRunGaps(frozen(np.where(loses_gain, -rise, 0.0)), overall, frozen(gaps), best, turnover)


def losses_per_step(mdp: MDP, policy: Behaviour) -> tuple[Losses, float, float]:
    """Where `policy` loses reward per step in the long run, in proportion; how much; and an error bound."""
    gaps, table = long_run_gaps(mdp), policy.table
    planned, start = follow_plan(mdp, policy.plan, mdp.initial, 1.0)
    chain = Chain(Model.of(mdp), table.flatten())
    stationary = chain.stationary  # first, since it may move the anchors
    check_steps(counts := chain.visits(start))
    frequency = (stationary * np.append(counts[chain.anchors], 0.0)[chain.recurrent_class])[:, None] * table
    visits = planned + counts[:, None] * table + frequency
    regret = gaps.best.start_gain - total(frequency, mdp.R)
    noise = TIE * (gaps.turnover + total(frequency, reward_sizes(mdp)))
    bound = gaps.best.error_bound + 2 * noise
    for overall in gaps.overall, gaps.unproven:
        shares = (visits * gaps.gain + products(frequency, np.where(gaps.gain > 0, 0.0, overall))).sum(axis=1)
        if abs(shares.sum() - regret) <= noise:  # near 0, only the shares are free of noise
            return Losses(shares, visits, overall), float(shares.sum()), bound
    if not shares.any():  # every gap is lost in the bias, so charge the steps that leave the best policy
        shares = (frequency * (np.arange(mdp.n_actions) != gaps.best.policy[:, None])).sum(axis=1)
    return Losses(shares, visits, overall), regret if regret > noise else 0.0, bound


def losses_within(mdp: MDP, policy: Behaviour, gaps_at: StepGaps, horizon: int) -> Losses:
    """Where it loses in `horizon` steps. A state's actions and gaps are those of its costliest step."""
    mass = mdp.initial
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
        costliest[worst] = lost[is_worst]
        losses.visits[worst], losses.gaps[worst] = visits[worst], gaps[is_worst]
        mass = moved(mdp, visits)
    return losses
