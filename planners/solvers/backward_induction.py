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

    Rewards are discounted by the problem's gamma; pass `gamma=1` for the plain total, in which
    rewards that decay (`MDP.reward_decay`) count as they are really paid. Only the latest values are
    kept, and the policy takes a byte per step and state. Puterman (1994), section 4.5.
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
    induction = Induction(mdp)
    values, sweeps = induction.run(horizon, policy)

    # Each sweep adds the rounding of one backup, which later sweeps discount.
    steps = horizon if mdp.gamma == 1 else min(horizon, 1 / (1 - mdp.gamma))
    most_decay = 0.0 if mdp.reward_decay is None else horizon * float(np.abs(mdp.reward_decay).max())
    largest_value = steps * (mdp.extent.largest_reward + most_decay)
    error_bound = steps * (mdp.extent.most_outcomes + 4) * EPS * largest_value
    backups = sweeps * count_backups(induction.model)
    return HorizonSolution(
        values, policy, horizon, start_value(mdp.initial, values), error_bound, sweeps, backups
    )


def checked_horizon(mdp: MDP, horizon: object) -> int:
    """`horizon` as an int, if it is within the limit."""
    steps = whole_number("horizon", horizon, 0)
    if steps > MAX_HORIZON:
        raise ValueError(f"horizon={steps:,} is over the limit of {MAX_HORIZON:,} steps")
    return steps


class Induction:
    """The steps of backward induction, on the model's rewards or on the `(S, A)` `rewards` given.

    A reward that decays is linear in the step, as a backup is in the values. So `model` then has one
    more state, a clock that is worth -t after t steps, and each row leads to it with its decay as weight.
    """

    def __init__(self, mdp: MDP, rewards: Floats | None = None) -> None:
        self.model, self._has_clock = Model.of(mdp), False
        if rewards is not None:
            paid = frozen(np.where(mdp.available, rewards, -np.inf).ravel())
            self.model = self.model._replace(R=paid, live=frozen(mdp.live | rewards.any(axis=1)))
        elif mdp.gamma == 1 and (decay := expected_decay(mdp)) is not None:
            self.model, self._has_clock = _with_clock(self.model, decay.ravel()), True
        self._sweeps = Sweeps(self.model)

    def final_values(self, horizon: int) -> Floats:
        """The values once all `horizon` steps have been taken."""
        values = np.zeros(len(self.model.live))
        values[-1] = -horizon * self._has_clock
        return values

    def back_up(self, later: Floats, values: Floats, actions: Ints | None = None) -> bool:
        """Fill in `values`, which start as zeros, one step before `later`. Tells whether they differ."""
        change = self._sweeps.optimal(later, values, actions)
        if self._has_clock:
            values[-1] = later[-1] + 1
        return change != 0 or self._has_clock

    def run(self, horizon: int, policy: Ints | None = None) -> tuple[Floats, int]:
        """The `(S,)` values and the sweeps that they took. Fills in `policy`, if there is one."""
        values, later, step = self.final_values(horizon), np.zeros(len(self.model.live)), horizon
        for step in reversed(range(horizon)):
            later, values = values, later
            if not self.back_up(later, values, None if policy is None else policy[step]):
                if policy is not None:
                    policy[:step] = policy[step]  # nothing changed, so every earlier step is the same
                break
        check_no_overflow(values)
        return values[: len(values) - self._has_clock], horizon - step


def expected_decay(mdp: MDP) -> Floats | None:
    """`(S, A)`, what each action is expected to pay less with every step; `None` if no reward decays."""
    if mdp.reward_decay is None:
        return None
    return mdp.outcomes.row_sums(mdp.outcomes.probability * mdp.reward_decay).reshape(mdp.R.shape)


def _with_clock(model: Model, decay: Floats) -> Model:
    ends, clock = model.offsets[1:][decay != 0], len(model.live)
    return model._replace(
        first_row=frozen(np.append(model.first_row, len(model.R))),
        offsets=frozen(model.offsets + np.append(0, np.cumsum(decay != 0))),
        probability=frozen(np.insert(model.probability, ends, decay[decay != 0])),
        next_state=frozen(np.insert(model.next_state, ends, clock)),
        reward=frozen(np.insert(model.reward, ends, 0.0)),
        terminated=frozen(np.insert(model.terminated, ends, False)),
        live=frozen(np.append(model.live | (model.per_state(np.logical_or, decay != 0)), False)),
        dense=False,
    )
