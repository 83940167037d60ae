"""`score`: an agent's exact figures, with no rollouts."""

from planners.scoring.agents import Agent, adapt_for, agent_policy, marked, own_steps
from planners.scoring.optimum import problem_notes, warn_if_goal_unreachable
from planners.scoring.parts import part_scores
from planners.scoring.plans import ByStep
from planners.scoring.regret import discounted
from planners.scoring.report import Score
from planners.scoring.within_limit import episodes, within_limit
from planners.solvers.backward_induction import checked_horizon
from planners.solvers.problem import Problem


def score(
    problem: Problem,
    agent: Agent,
    horizon: int | None = None,
    *,
    gamma: float | None = None,
    batched: bool = False,
) -> Score:
    """An agent's regret, success rate and costliest mistakes, computed from the model.

    What depends only on the problem is computed once, so scoring in a training loop is cheap.

    Where states times `horizon` exceed 30 million, what is far below rounding is passed over. Chances are
    then good to `horizon` times 1e-15 of `best_success`, so that one of 1e-40 may be given as 0. On over
    50,000 states, `mistakes` may leave out states that are visited too seldom to change the regret.

    Args:
        problem: An environment, wrapped or not, or an `MDP`.
        agent: An `(S,)` array of actions, an `(S, A)` array of probabilities, either of them shaped like
            the map, a dict, the result of any planner or of `by_step`, a callable from one observation to
            an action or to probabilities, or a Stable-Baselines3 model. To catch a callable that samples,
            it is asked about every state at least twice, with at least 1,000 repeated questions; if it is
            seen to draw random numbers, 20 times more, with at least 100,000. Rarer sampling can escape.
        horizon: The time limit for the undiscounted figures; by default, the environment's, or else the
            steps of a policy by step. With none of these, those figures are `None`. At most 10,000,000.
        gamma: A discount in place of the problem's own; required if it has none.
        batched: Whether a callable takes many observations at once, stacked as a vector environment's are,
            and returns an action or probabilities for each.

    Returns:
        A `Score`, which prints as a report.

    Raises:
        ValueError: If the agent is no policy for this problem, takes an unavailable action or changes its
            answers; or if at gamma 1 its total reward has no limit.
        ConvergenceError: If at gamma 1 the agent is expected to take over 1e308 steps.

    Warns:
        UserWarning: If no goal can be reached, at all or within the time limit, or if nothing pays.
    """
    adapter = adapt_for(problem, agent)
    mdp = adapter.mdp(gamma)
    horizon = (adapter.time_limit or own_steps(agent)) if horizon is None else horizon
    horizon = None if horizon is None else checked_horizon(mdp, horizon, adapter.time_limit)
    policy = agent_policy(adapter, mdp, marked(agent, batched))
    figures, limited = discounted(mdp, policy, horizon), {}
    notes, columns = adapter.notes + policy.notes + problem_notes(mdp) + figures.notes, figures.parts
    if horizon is not None:
        played = episodes(mdp, policy, horizon)
        limited = within_limit(mdp, played, horizon)
        if mdp.parts is not None:
            columns = columns | within_limit(mdp, played, horizon, split=True)
        if isinstance(agent, ByStep) and len(policy.plan) < horizon:
            notes += (f"The policy is for {len(policy.plan)} steps, and goes on with its row 0 after them.",)
    fields = figures._asdict() | limited
    fields.update(notes=notes, parts=part_scores(mdp, columns))
    return Score(gamma=mdp.gamma, horizon=horizon, warning=warn_if_goal_unreachable(mdp, horizon), **fields)
