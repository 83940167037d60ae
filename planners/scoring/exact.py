"""`score`: an agent's exact figures, with no rollouts."""

from planners.scoring.agents import Agent, adapt_for, agent_policy
from planners.scoring.optimum import problem_notes, warn_if_goal_unreachable
from planners.scoring.regret import discounted
from planners.scoring.report import Score
from planners.scoring.within_limit import WithinLimit, within_limit
from planners.solvers.backward_induction import checked_horizon
from planners.solvers.problem import Problem


def score(problem: Problem, agent: Agent, horizon: int | None = None, *, gamma: float | None = None) -> Score:
    """An agent's regret, success rate and costliest mistakes, computed from the model.

    What depends only on the problem is computed once, so scoring in a training loop is cheap.

    Args:
        problem: An environment, wrapped or not, or an `MDP`.
        agent: An `(S,)` array of actions, an `(S, A)` array of probabilities, either of them shaped like
            the map, the result of any planner, a callable from one observation to an action or to
            probabilities, or a Stable-Baselines3 model. A callable is asked repeatedly, to catch one that
            samples; that check is best effort.
        horizon: The time limit for the undiscounted figures; by default, the environment's.
        gamma: A discount in place of the problem's own; required if it has none.

    Warns:
        UserWarning: If no goal can be reached, at all or within the time limit, or if nothing pays.
    """
    adapter = adapt_for(problem, agent)
    mdp = adapter.mdp(gamma)
    horizon = adapter.time_limit if horizon is None else horizon
    horizon = None if horizon is None else checked_horizon(mdp, horizon)
    policy = agent_policy(adapter, mdp, agent)
    limited = WithinLimit() if horizon is None else within_limit(mdp, policy, horizon)
    figures = discounted(mdp, policy, horizon)
    figures = figures._replace(notes=adapter.notes + policy.notes + problem_notes(mdp) + figures.notes)
    warning = warn_if_goal_unreachable(mdp, horizon)
    return Score(gamma=mdp.gamma, horizon=horizon, warning=warning, **figures._asdict(), **limited._asdict())
