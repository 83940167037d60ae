"""Backward induction: the optimum over a fixed number of steps."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints, frozen
from gridmdp_envs.model.numbers import whole_number
from planners.kernels.backups import count_backups
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import start_value
from planners.solvers.core.sweeps import Sweeps
from planners.solvers.problem import Problem, adapt, check_no_overflow
from planners.solvers.results import HorizonSolution

MAX_HORIZON = 10_000_000
MAX_POLICY_BYTES = 2 * 2**30


def backward_induction(
    problem: Problem, horizon: int | None = None, *, gamma: float | None = None
) -> HorizonSolution:
    """The best values and actions with `horizon` steps to go; by default, the environment's time limit.

        V_0 = 0,    V_n(s) = max_a R(s, a) + gamma sum_s' P(s, a, s') V_n-1(s')

    Rewards are discounted by the problem's gamma; pass `gamma=1` for the plain total. Only the
    latest values are kept, and the policy takes a byte per step and state. Puterman (1994), section 4.5.
    """
    adapter = adapt(problem)
    mdp = adapter.mdp(gamma)
    horizon = adapter.time_limit if horizon is None else horizon
    if horizon is None:
        raise ValueError("this problem has no time limit: pass horizon=")
    horizon = checked_horizon(mdp, horizon)
    action_type = np.min_scalar_type(-mdp.n_actions)
    size = horizon * mdp.n_states * action_type.itemsize
    if size > MAX_POLICY_BYTES:
        raise ValueError(
            f"a policy for horizon={horizon:,} and {mdp.n_states:,} states takes {size / 2**30:,.1f} GiB,"
            f" over the limit of {MAX_POLICY_BYTES // 2**30} GiB"
        )
    policy = np.zeros((horizon, mdp.n_states), action_type)
    model = Model.of(mdp)
    values, sweeps = _induct(model, horizon, policy)
    check_no_overflow(values)

    # Each sweep adds the rounding of one backup, which later sweeps discount.
    steps = horizon if mdp.gamma == 1 else min(horizon, 1 / (1 - mdp.gamma))
    largest_value = steps * mdp.extent.largest_reward
    error_bound = steps * (mdp.extent.most_outcomes + 4) * EPS * largest_value
    backups = sweeps * count_backups(model)
    return HorizonSolution(
        values, policy, horizon, start_value(mdp.initial, values), error_bound, sweeps, backups
    )


def best_values(mdp: MDP, horizon: int, rewards: Floats | None = None) -> Floats:
    """The values of `backward_induction` alone. `rewards`, `(S, A)`, replaces `mdp.R`."""
    model = Model.of(mdp)
    if rewards is not None:
        model = model._replace(R=frozen(np.where(mdp.available, rewards, -np.inf).ravel()))
    return _induct(model, horizon, None)[0]


def checked_horizon(mdp: MDP, horizon: object) -> int:
    """`horizon` as an int, if it is within the limit."""
    steps = whole_number("horizon", horizon, 0)
    if steps > MAX_HORIZON:
        raise ValueError(f"horizon={steps:,} is over the limit of {MAX_HORIZON:,} steps")
    return steps


def _induct(model: Model, horizon: int, policy: Ints | None) -> tuple[Floats, int]:
    """The values and the sweeps that they took. Fills in `policy`, if there is one."""
    sweeps = Sweeps(model)
    values, later = np.zeros(len(model.live)), np.zeros(len(model.live))
    for step in reversed(range(horizon)):
        later, values = values, later
        if sweeps.optimal(later, values, None if policy is None else policy[step]) == 0:
            if policy is not None:
                policy[:step] = policy[step]  # nothing changed, so every earlier step is the same
            return values, horizon - step
    return values, horizon
