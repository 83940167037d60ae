"""Backward induction: the optimum over a fixed number of steps."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from gridmdp_envs.model.given import plain
from gridmdp_envs.model.names import quoted
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.sources.adapter import Adapter
from planners.kernels.backups import action_value, action_values, count_backups
from planners.kernels.jit import kernel
from planners.kernels.model import EPS, Model, span
from planners.kernels.residuals import start_value
from planners.solvers.core.sweeps import Sweeps
from planners.solvers.problem import Problem, adapt, check_no_overflow
from planners.solvers.results import HorizonSolution, SoftSolution, Solution

MAX_HORIZON = 10_000_000
MAX_POLICY_BYTES = 2 * 2**30
_FEW_BACKUPS, _CALL = 2_000_000, 2000  # outcomes read in milliseconds, and in the time of a call to NumPy


def backward_induction(
    problem: Problem,
    horizon: int | None = None,
    *,
    gamma: float | None = None,
    terminal_values: ArrayLike | Mapping[Any, float] | Solution | HorizonSolution | SoftSolution = 0.0,
) -> HorizonSolution:
    """The best values and actions with `horizon` steps to go; by default, the environment's time limit.

        V_0 = terminal_values,    V_n(s) = max_a R(s, a) + gamma sum_s' P(s, a, s') V_n-1(s')

    Rewards are discounted by the problem's gamma; pass `gamma=1` for the plain total, in which
    rewards that decay (`MDP.reward_decay`) count as they are really paid. Only the latest values are
    kept, and the policy takes a byte per step and state. Puterman (1994), section 4.5.

    At gamma 1, while values only rise with the steps to go, a tie goes to the action that gets there sooner.

    Args:
        problem: An environment, wrapped or not, or an `MDP`.
        horizon: From 0 to 10,000,000 steps; required if the problem has no time limit. A policy of over
            2 GiB is refused.
        gamma: A discount in place of the problem's own; required if it has none.
        terminal_values: One finite number; an array, `(S,)` or laid out like the map; a dict by state, in
            which the rest are 0; or a solution, for its values. It is paid to an episode that is still in
            play after the last step, as it is in an absorbing state of a model from arrays. One that has
            ended is paid nothing more, so values that lie only where episodes have ended are refused.
    """
    adapter = adapt(problem)
    mdp = adapter.mdp(gamma)
    horizon = adapter.time_limit if horizon is None else horizon
    if horizon is None:
        raise ValueError("this problem has no time limit: pass horizon=")
    horizon = checked_horizon(mdp, horizon, adapter.time_limit if mdp.gamma == 1 else None)
    action_type = np.min_scalar_type(-mdp.n_actions)
    check_policy_size(mdp, horizon, action_type.itemsize)
    given = _values_by_state(adapter, terminal_values)
    if mdp.absorbing is not None and mdp.absorbing.any() and given.any():
        mdp = _going_on_where_absorbed(mdp, mdp.absorbing)
    final = _checked_terminal_values(mdp, given)
    policy = np.zeros((horizon, mdp.n_states), action_type)
    induction = Induction(mdp)
    values, sweeps = induction.run(horizon, policy, final)

    # Each sweep adds the rounding of one backup, which later sweeps discount.
    steps = horizon if mdp.gamma == 1 else min(horizon, 1 / (1 - mdp.gamma))
    most_decay = 0.0 if mdp.reward_decay is None else horizon * float(np.abs(mdp.reward_decay).max())
    largest_value = steps * (mdp.extent.largest_reward + most_decay) + float(np.abs(final).max())
    error_bound = steps * (mdp.extent.most_outcomes + 4) * EPS * largest_value
    backups = sweeps * count_backups(induction.model)
    return HorizonSolution(
        values, policy, horizon, start_value(mdp.initial, values), error_bound, sweeps, backups
    ).named_after(mdp)


def check_policy_size(mdp: MDP, horizon: int, bytes_each: int) -> None:
    """Refuse a policy by step that is over the limit, at `bytes_each` for a step and a state."""
    size = horizon * mdp.n_states * bytes_each
    if size > MAX_POLICY_BYTES:
        raise ValueError(
            f"a policy for horizon={horizon:,} and {mdp.n_states:,} states takes {size / 2**30:,.1f} GiB,"
            f" over the limit of {MAX_POLICY_BYTES // 2**30} GiB"
        )


def _going_on_where_absorbed(mdp: MDP, absorbing: Bools) -> MDP:
    """Arrays that declare no ending have none, which matters once an absorbing state has a terminal value."""
    table = mdp.outcomes._replace(terminated=mdp.outcomes.terminated & ~absorbing[mdp.outcomes.next_state])
    return MDP(
        table, mdp.n_actions, gamma=mdp.gamma, initial=mdp.initial, states=mdp.states, actions=mdp.actions
    )


def _values_by_state(adapter: Adapter, given: Any) -> Floats:
    """`terminal_values` as one number or `(S,)` of them."""
    mdp, board = adapter.dynamics, adapter.board
    if isinstance(given, Solution | HorizonSolution | SoftSolution):
        given = given.values
    elif isinstance(given, Mapping):
        listed, make = given, given.default_factory if isinstance(given, defaultdict) else None
        given = [make() if make else 0.0] * mdp.n_states
        for key, value in listed.items():
            if (state := mdp.states.find(key)) is None:
                raise ValueError(f"terminal_values: {quoted(key)} is not among the states, {mdp.states!r}")
            given[state] = value
    given = plain(given, "terminal_values", mdp.states)
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"terminal_values must hold one number for each state: {error}") from None
    if board is not None and values.shape == board.looks.shape:
        values = values.ravel() if board.cell is None else np.append(values, 0.0)[board.cell]
    if values.shape not in ((), (mdp.n_states,)):
        raise ValueError(f"terminal_values must have shape ({mdp.n_states},), not {values.shape}")
    return values


def _checked_terminal_values(mdp: MDP, values: Floats) -> Floats:
    final = np.where(mdp.live, values, 0.0)
    if not np.isfinite(final).all():
        state = int(np.isfinite(final).argmin())
        raise ValueError(f"terminal_values: {mdp.state_name(state)} has the value {final[state]}")
    if values.ndim and not final.any() and (unpaid := np.nan_to_num(values) != 0).any():
        raise ValueError(
            f"terminal_values pays only where episodes have ended, as in {mdp.state_name(unpaid.argmax())},"
            " so it would change nothing. To pay for an ending, use mdp.replace(reward=...)"
        )
    return final


def checked_horizon(mdp: MDP, horizon: object, time_limit: int | None = None) -> int:
    """`horizon` as an int, if it is within the limit. Rewards that decay hold up to the `time_limit`."""
    steps = whole_number("horizon", horizon, 0)
    if steps > MAX_HORIZON:
        raise ValueError(f"horizon={steps:,} is over the limit of {MAX_HORIZON:,} steps")
    if mdp.reward_decay is not None and time_limit is not None and steps > time_limit:
        raise ValueError(
            f"horizon={steps:,} is beyond the time limit of {time_limit:,}, and these rewards fall with time"
            " only up to that: make the environment with a longer limit, which in MiniGrid is max_steps="
        )
    return steps


class Induction:
    """The steps of backward induction, on the model's rewards or on the `(S, A)` `rewards` given.

    A reward that decays is linear in the step, as a backup is in the values. So `model` then has one
    more state, a clock that is worth -t after t steps, and each row leads to it with its decay as weight.
    Unless `decays`, each reward counts in full, as it does under a discount.
    """

    def __init__(self, mdp: MDP, rewards: Floats | None = None, decays: bool = True) -> None:
        self.model, self.has_clock = Model.of(mdp), False
        if rewards is not None:
            paid = frozen(np.where(mdp.available, rewards, -np.inf).ravel())
            self.model = self.model._replace(R=paid, live=frozen(mdp.live | rewards.any(axis=1)))
        elif decays and mdp.gamma == 1 and (decay := expected_decay(mdp)) is not None:
            self.model, self.has_clock = _with_clock(self.model, decay.ravel()), True

    @cached_property
    def _sweeps(self) -> Sweeps:
        return Sweeps(self.model)

    def final_values(self, horizon: int) -> Floats:
        """The values once all `horizon` steps have been taken."""
        values = np.zeros(len(self.model.live))
        values[-1] = -horizon * self.has_clock
        return values

    def back_up(self, later: Floats, values: Floats, actions: Ints | None = None) -> bool:
        """Fill in `values`, which start as zeros, one step before `later`. Tells whether they differ."""
        change = self._sweeps.optimal(later, values, actions)
        if self.has_clock:
            values[-1] = later[-1] + 1
        return change != 0 or self.has_clock

    def best_values(self, horizon: int) -> Floats:
        """The `(S,)` values of `run`. Where they take milliseconds, no sweep is compiled for them."""
        model, values = self.model, self.final_values(horizon)
        if self.has_clock or horizon * (len(model.probability) + _CALL) > _FEW_BACKUPS:
            return self.run(horizon)[0]
        for _ in range(horizon):
            best = model.per_state(np.maximum, action_values(model, values))
            later, values = values, np.where(model.live, best, 0.0)
            if (values == later).all():
                break
        check_no_overflow(values)
        return values

    def following(self, table: Floats, later: Floats) -> Floats:
        """The values one step before `later`, if that step is taken with the probabilities `table`."""
        values = np.zeros(len(later))
        _policy_sweep(self.model, np.require(table, float, ["C", "W"]).ravel(), later, values)
        if self.has_clock:
            values[-1] = later[-1] + 1
        return values

    def repeating(self, table: Floats, values: Floats, steps: int) -> Floats:
        """`following` for so many steps. Their chain is built once, which spares reading the other rows."""
        model = self.model
        rows = np.flatnonzero(table)
        shares = csr_array(
            (table.ravel()[rows], rows, rows.searchsorted(model.first_row)), (len(values), table.size)
        )
        chain, rewards = shares @ model.ahead(), shares @ model.R
        for _ in range(steps):
            with np.errstate(over="ignore", invalid="ignore"):
                later, values = values, rewards + chain @ values
            if self.has_clock:
                values[-1] = later[-1] + 1
            if np.array_equal(values, later):
                break
        return values

    def run(
        self, horizon: int, policy: Ints | None = None, final: Floats | None = None
    ) -> tuple[Floats, int]:
        """The `(S,)` values and the sweeps that they took, from 0 or from `final`. Fills in any `policy`."""
        values, later, step = self.final_values(horizon), np.zeros(len(self.model.live)), horizon
        if final is not None:
            values[: len(final)] = final
        rising = policy is not None and self.model.gamma == 1 and not self.has_clock
        for step in reversed(range(horizon)):
            later, values = values, later
            changed = self.back_up(later, values, None if policy is None else policy[step])
            # While values only rise, the quicker action stays best where one more step adds nothing.
            rising = rising and bool((values >= later).all())
            if rising and policy is not None and step + 1 < horizon:
                np.copyto(policy[step], policy[step + 1], where=values == later)
            if not changed:
                if policy is not None:
                    policy[:step] = policy[step]  # nothing changed, so every earlier step is the same
                break
        check_no_overflow(values)
        return values[: len(values) - self.has_clock], horizon - step


@kernel
def _policy_sweep(model: Model, share: Floats, later: Floats, values: Floats) -> None:
    for state in range(len(values)):
        for row in span(model.first_row, state):
            if share[row] > 0:
                values[state] += share[row] * action_value(model, later, row)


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
