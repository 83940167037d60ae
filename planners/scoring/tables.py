"""Any agent's exact tables by state: its probabilities, values, action values and visits."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.numbers import whole_number
from planners.kernels import backups
from planners.kernels.model import Model
from planners.scoring.agents import Agent, Behaviour, adapt_for, agent_policy, marked, own_steps, whole_policy
from planners.scoring.flow import follow, follow_plan
from planners.solvers.backward_induction import Induction, check_policy_size, checked_horizon
from planners.solvers.core.graph import Graph
from planners.solvers.evaluation import policy_values, state_visits
from planners.solvers.problem import Problem, check_no_overflow

_WORTH_A_CHAIN = 8  # steps with the same table


def policy_table(problem: Problem, agent: Agent, *, batched: bool = False) -> Floats:
    """An agent's `(S, A)` action probabilities; `(H, S, A)` for a policy by step.

    A function is asked about every live state. If it fails on those that no episode reaches, their rows are
    uniform; where a dict has no entry, the row is an arbitrary valid one. A table by step of over 2 GiB is
    refused.

    Args:
        problem, agent, batched: As for `score`.
    """
    adapter = adapt_for(problem, agent)
    policy, _ = whole_policy(adapter, adapter.dynamics, marked(agent, batched))
    if not len(policy.plan):
        return policy.table
    check_policy_size(adapter.dynamics, len(policy.plan), policy.table[0].nbytes)
    return np.stack([policy.at(step) for step in range(len(policy.plan))])


def evaluate(
    problem: Problem,
    policy: Agent,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    sweeps: int | None = None,
    batched: bool = False,
) -> Floats:
    """The exact values `(S,)` of any agent that `score` takes.

        V = R_pi + gamma P_pi V

    At gamma 1 a value may be infinite. Where the total reward has no limit, a ValueError says so. A value
    is NaN if it depends on a state that no episode reaches and for which the agent has no answer.

    Args:
        problem, policy, gamma, batched: As for `score`, where the policy is called the agent.
        horizon: Count only so many steps, as `backward_induction` does. By default there is no limit,
            but a policy by step is followed to its last row.
        sweeps: In place of the exact values, those after so many synchronous sweeps from 0. It cannot be
            given with `horizon`, or for a policy by step.

    Raises:
        ValueError: If the model has over 750 million outcomes, or elimination would take over 8 GiB.
        ConvergenceError: If at gamma 1 the agent is expected to take over 1e308 steps.
        ArithmeticError: If the values fail the check against their own equations, which would be a bug.
    """
    if sweeps is not None:
        if horizon is not None or own_steps(policy) is not None:
            raise ValueError("sweeps= is for a policy that never changes, with no limit: use horizon= alone")
        horizon = whole_number("sweeps", sweeps, 0)
    mdp, behaviour, unknown, horizon = _read(problem, marked(policy, batched), gamma, horizon)
    if horizon is None:
        return _values(mdp, behaviour.table, unknown)
    values = _values_within(Induction(mdp, decays=sweeps is None), behaviour, range(horizon))
    return np.where(unknown, np.nan, values[: mdp.n_states])


def action_values(
    problem: Problem,
    agent: Agent,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    batched: bool = False,
) -> Floats:
    """An agent's exact `(S, A)` action values: take the action, then follow the agent.

        Q(s, a) = R(s, a) + gamma sum_s' P(s, a, s') V(s')

    They are `-inf` where an action is unavailable, and infinite, NaN or refused where `evaluate`'s are.

    Args:
        problem, agent, gamma, batched: As for `score`.
        horizon: As for `evaluate`. The action is the first of these steps, so at 0 every value is 0.
    """
    mdp, policy, unknown, horizon = _read(problem, marked(agent, batched), gamma, horizon)
    if horizon is None:
        model, later = Model.of(mdp), _values(mdp, policy.table, unknown)
    else:
        induction = Induction(mdp)
        model, later = induction.model, _values_within(induction, policy, range(1, horizon))
        later[np.flatnonzero(unknown)] = np.nan
    q = np.zeros(mdp.R.size) if horizon == 0 else backups.action_values(model, later)
    return np.where(mdp.available, q.reshape(mdp.R.shape), -np.inf)


def occupancy(
    problem: Problem,
    policy: Agent,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    batched: bool = False,
) -> Floats:
    """The expected discounted number of times `(S, A)` that any agent takes each action, from the start.

        d = initial + gamma d P_pi,    occupancy(s, a) = d(s) pi(a | s)

    Weighted by `R`, it sums to the agent's value. At gamma 1 it is `inf` in each recurrent class it enters.
    Its limits are those of `evaluate`.

    Args:
        problem, policy, gamma, batched: As for `score`, where the policy is called the agent.
        horizon: Count only so many steps. By default there is no limit, whatever the environment's is, but
            a policy by step is followed to its last row.
    """
    adapter = adapt_for(problem, policy)
    mdp = adapter.mdp(gamma)
    horizon = own_steps(policy) if horizon is None else checked_horizon(mdp, horizon)
    table, plan, _ = agent_policy(adapter, mdp, marked(policy, batched))
    if horizon is None:
        return np.where(table > 0, state_visits(mdp, table)[:, None], 0.0) * table
    planned, in_play = follow_plan(mdp, plan[:horizon], mdp.initial, mdp.gamma)
    return planned + follow(mdp, table, in_play, horizon - len(plan), mdp.gamma)[0]


def _read(
    problem: Problem, agent: Agent, gamma: float | None, horizon: int | None
) -> tuple[MDP, Behaviour, Bools, int | None]:
    """The model, the policy, the states whose values depend on a missing answer, and the steps to count."""
    adapter = adapt_for(problem, agent)
    mdp = adapter.mdp(gamma)
    if (horizon := own_steps(agent) if horizon is None else horizon) is not None:
        horizon = checked_horizon(mdp, horizon, adapter.time_limit if mdp.gamma == 1 else None)
    policy, unknown = whole_policy(adapter, mdp, agent)
    if unknown.any():
        unknown = Graph(Model.of(mdp)).reaching(policy.table.ravel() > 0, unknown)
    return mdp, policy, unknown, horizon


def _values(mdp: MDP, table: Floats, unknown: Bools) -> Floats:
    values = policy_values(mdp, table)
    if (swings := np.isnan(values) & ~unknown).any():
        raise ValueError(
            f"from {mdp.state_name(int(swings.argmax()))} this policy's total reward has no limit:"
            " it gains and loses forever. Use a gamma below 1"
        )
    values[unknown] = np.nan
    return values


def _values_within(induction: Induction, policy: Behaviour, steps: range) -> Floats:
    """The values of what `policy` does on `steps`, before the first of them."""
    values = induction.final_values(steps.stop)
    stop = steps.stop
    if (repeated := stop - max(steps.start, len(policy.plan))) >= _WORTH_A_CHAIN:
        values, stop = induction.repeating(policy.table, values, repeated), stop - repeated
    for step in reversed(range(steps.start, stop)):
        values = induction.following(policy.at(step), values)
    check_no_overflow(values)
    return values
