"""The yardsticks that depend only on the problem. Each is computed once per model."""

import warnings

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, frozen
from planners.kernels.model import EPS
from planners.scoring.cache import per_model
from planners.scoring.endless import long_run_gaps
from planners.scoring.faint import FineSolution, is_blurred, refined
from planners.scoring.flow import SMALLEST, fewest_steps, visits_until_faint
from planners.scoring.step_gaps import StepGaps
from planners.solvers.evaluation import state_visits
from planners.solvers.results import Solution
from planners.solvers.solve import solve

_MANY_STATES = 50_000


@per_model
def optimum(mdp: MDP) -> Solution:
    """The solution that agents are scored against."""
    best = solve(mdp)
    return refined(mdp, best) if is_blurred(mdp, best) else best


def visits_from(mdp: MDP, table: Floats, start: Floats) -> Floats:
    """A policy's `(S,)` discounted visits, as exact as a comparison with the optimum can need.

    On a large model, most states are visited too seldom to change any total by a thousandth of its error.
    """
    is_plain = not isinstance(optimum(mdp), FineSolution)
    if mdp.n_states > _MANY_STATES and mdp.gamma < 1 and mdp.parts is None and is_plain:
        largest_value = (mdp.extent.largest_reward or 1.0) / (1 - mdp.gamma)
        lose = max(SMALLEST, min(EPS, 1e-3 * optimum(mdp).error_bound / largest_value))
        if (visits := visits_until_faint(mdp, table, start, lose)) is not None:
            return visits
    return state_visits(mdp, table, start)


@per_model
def action_gaps(mdp: MDP) -> Floats:
    """`(S, A)`, `V*(s) - Q*(s, a)`: exactly 0 where an action is optimal, `inf` where it is unavailable.

    Where `V*(s)` is infinite, the gap is what the action loses in the long run: `inf` if it lowers the
    best reward per step, and otherwise the bias that it gives up. Under a time limit, such a task is
    better measured by `horizon_gaps`.
    """
    is_finite = np.isfinite(optimum(mdp).values)[:, None]
    gaps = value_gaps(mdp)
    return gaps if is_finite.all() else frozen(np.where(is_finite, gaps, long_run_gaps(mdp).overall))


@per_model
def value_gaps(mdp: MDP) -> Floats:
    """`action_gaps`, good only for the states of finite value."""
    best = optimum(mdp)
    gaps = np.where(best.optimal_actions, 0.0, shortfall(best.q.max(axis=1, keepdims=True), best.q))
    return frozen(np.where(mdp.available, gaps, np.inf))


@per_model
def horizon_gaps(mdp: MDP, horizon: int) -> StepGaps:
    """The action gaps of each step of an episode that is cut off after `horizon` steps.

    They take the place of `action_gaps` where there is a time limit and `optimum(mdp).start_value` is
    infinite. Count the steps that each episode has taken, from 0, and before each step ask for

        horizon_gaps(mdp, horizon)(steps, states)[np.arange(len(states)), actions]

    At gamma 1, the mean of an episode's sum is `Score.horizon_regret`.
    """
    return StepGaps(mdp, horizon)


@per_model
def payable(mdp: MDP) -> Floats:
    """`(S, A)`, the expected rewards, with 0 in place of `-inf` where an action is unavailable."""
    return mdp.R if mdp.available.all() else np.where(mdp.available, mdp.R, 0.0)


def shortfall(best: Floats, got: Floats) -> Floats:
    """`best - got`, where the same infinity on both sides falls short by 0."""
    difference: Floats = np.subtract(best, got, out=np.zeros(got.shape), where=best != got)
    return difference


@per_model
def ending_chances(mdp: MDP, in_goal: bool) -> Floats:
    """`(S, A)`, the probability that a step ends the episode in a goal, or else that it ends it elsewhere."""
    table = mdp.outcomes
    is_goal = False if mdp.goals is None else mdp.goals[table.next_state]
    ends = table.terminated & (is_goal == in_goal)
    return frozen(table.row_sums(table.probability * ends).reshape(mdp.R.shape))


@per_model
def steps_to_goal(mdp: MDP) -> float:
    """The length of the shortest episode that can end in a goal; `inf` if none can."""
    beside_goal = ending_chances(mdp, in_goal=True).any(axis=1)
    return 1 + float(fewest_steps(mdp).min(where=beside_goal, initial=np.inf))


@per_model
def problem_notes(mdp: MDP) -> tuple[str, ...]:
    """What a report must say where the discount, or the error of the optimum, hides what matters."""
    if futility(mdp) is not None:
        return ()
    best, notes = optimum(mdp), []
    steps = min(steps_to_goal(mdp), 1 + fewest_steps(mdp).min(where=(mdp.R > 0).any(axis=1), initial=np.inf))
    if steps < np.inf and mdp.gamma ** (steps - 1) < 1e-8:
        notes.append(
            f"The discount all but hides the nearest goal or gain, {steps:.0f} steps off: raise gamma."
        )
    if not isinstance(best, FineSolution) and is_blurred(mdp, best):
        notes.append(f"A regret below {best.error_bound:.1e} cannot be told from 0 on this problem.")
    return tuple(notes)


@per_model
def futility(mdp: MDP) -> str | None:
    """Why the task is not worth solving, if it is not: no goal can be reached, or nothing pays.

    The sentence has no capital and no full stop, to follow a word such as "Warning:".
    """
    if steps_to_goal(mdp) < np.inf:
        return None
    if mdp.goals is not None and mdp.goals.any():
        return "no goal can be reached from the start, in any number of steps"
    possible = (mdp.available & (fewest_steps(mdp) < np.inf)[:, None]).ravel()[mdp.outcomes.rows()]
    rewards = mdp.outcomes.reward[possible]
    if not rewards.any():
        return "nothing pays: every reward that can be reached from the start is 0"
    if rewards.max() <= 0 and mdp.goals is not None:
        return "nothing pays: no goal ends an episode, and no reward above 0 can be reached from the start"
    if rewards.min() == rewards.max() < 0 and not mdp.outcomes.terminated[possible].any():
        return f"nothing pays: every step costs {-rewards[0]:g}, and no episode can end"
    return None


def warn_if_goal_unreachable(mdp: MDP, horizon: int | None) -> str | None:
    """Warn of `futility`, or that the time limit cuts off every route to a goal. Returns the text.

    The warning points at the line that called this function's caller.
    """
    message = futility(mdp)
    if horizon is not None and horizon < steps_to_goal(mdp) < np.inf:
        message = (
            f"no policy can reach a goal within the time limit of {horizon} steps, since the nearest is"
            f" {steps_to_goal(mdp):.0f} steps away: pass a larger max_episode_steps to gym.make,"
            " or a larger --max-episode-steps to the command"
        )
    if message is not None:
        warnings.warn(message, UserWarning, stacklevel=3)
    return message
