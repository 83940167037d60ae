"""What PSRL and UCBVI share: after each episode they make a model from their experience, and plan on it.

At gamma 1 the plan is for the steps that are left, by backward induction. It is as long as the longest
episode so far, so a limit that is never reached costs nothing; an episode that outlasts it goes on with its
first table. Below gamma 1 it is one table, from value iteration that goes on from the last values.
Only the states seen so far are planned for. In any other, all actions tie.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.jit import inlined
from planners.learners.draws import uniform
from planners.learners.experience import Experience, no_experience, remember
from planners.learners.rule import Moment, Spec, Tables, Transition, greedy_action, or_explore, visit

MAX_PLAN_BYTES = 2**29
_MOST_SWEEPS = 100  # after each episode, below gamma 1
_SETTLED = 1e-6  # a sweep's largest change, as a share of the largest value


class Planner(NamedTuple):
    """The memory of a rule that plans."""

    experience: Experience
    q: Floats  # (T * S, A), by step and then state. T is the time limit at gamma 1, and otherwise 1
    values: Floats  # (S + 1,). The last is the ceiling: the most that any state may be worth
    known: Ints  # (S,): the states seen, in the order of their first visit
    n_known: Ints  # (1,)
    is_known: Bools
    longest: Ints  # (1,): the steps of the longest episode
    rows_per_step: int  # S at gamma 1, and otherwise 0
    gamma: float
    highest_reward: float
    spread: float  # of the rewards
    uncertainty: float  # the rule's own setting: how unsure it is, as a multiple of its usual


class EstimatedModel(NamedTuple):
    """A model with a row for each known state and available action. A weight is a discounted probability."""

    rewards: Floats
    offsets: Ints
    next_states: Ints
    weights: Floats


def new_planner(q: Floats, spec: Spec, uncertainty: float) -> Planner:
    """A planner that has seen nothing."""
    if spec.time_limit is None:
        raise ValueError("this learner plans between episodes, so it needs a time limit: pass horizon=")
    steps, n_states = spec.time_limit if spec.gamma == 1 else 1, len(q)
    if steps * q.nbytes > MAX_PLAN_BYTES:
        raise ValueError(
            f"a plan for {steps:,} steps and {n_states:,} states takes {steps * q.nbytes / 2**20:,.0f} MiB,"
            f" over the limit of {MAX_PLAN_BYTES // 2**20} MiB: pass a shorter horizon, or a gamma below 1"
        )
    return Planner(
        experience=no_experience(q),
        q=np.tile(q, (steps, 1)),
        values=np.zeros(n_states + 1),
        known=np.zeros(n_states, np.int64),
        n_known=np.zeros(1, np.int64),
        is_known=np.zeros(n_states, bool),
        longest=np.ones(1, np.int64),
        rows_per_step=n_states * (spec.gamma == 1),
        gamma=float(spec.gamma),
        highest_reward=float(spec.highest_reward),
        spread=float(spec.highest_reward - spec.lowest_reward),
        uncertainty=uncertainty,
    )


@inlined
def follow_plan(tables: Tables, planner: Planner, state: int, now: Moment) -> int:
    """A best action of this step's table."""
    chance = uniform(now.counter + 1)
    time = now.time if now.time < planner.longest[0] else 0
    best = greedy_action(planner.q, time * planner.rows_per_step + state, chance)
    return or_explore(tables, state, best, chance, now)


@inlined
def observe(tables: Tables, planner: Planner, step: Transition, now: Moment) -> None:
    """Count the transition, and the states that it shows."""
    visit(tables, step, now)
    remember(planner.experience, step)
    _meet(planner, step.state)
    if step.discount:
        _meet(planner, step.next_state)


@inlined
def _meet(planner: Planner, state: int) -> None:
    if not planner.is_known[state]:
        planner.is_known[state], planner.known[planner.n_known[0]] = True, state
        planner.n_known[0] += 1


@inlined
def blank_model(planner: Planner, unseen: int) -> EstimatedModel:
    """Room for every outcome seen, and for `unseen` more in each row."""
    rows = planner.n_known[0] * planner.q.shape[1]
    size = planner.experience.used[0] + unseen * rows
    return EstimatedModel(
        np.empty(rows), np.zeros(rows + 1, np.uint64), np.empty(size, np.uint64), np.empty(size)
    )


@inlined
def plan(tables: Tables, planner: Planner, model: EstimatedModel, highest_reward: float, now: Moment) -> None:
    """Fill in `planner.q`. No value is more than that of earning `highest_reward` at every step."""
    later, known, is_finite = planner.values, planner.known[: planner.n_known[0]], planner.rows_per_step > 0
    values, planner.longest[0] = np.empty(len(known)), max(planner.longest[0], now.time)
    sweeps = planner.longest[0] if is_finite else _MOST_SWEEPS
    if is_finite:
        for state in known:
            later[state] = 0.0
    for left in range(1, sweeps + 1):
        ceiling = later[-1] = highest_reward * left if is_finite else highest_reward / (1 - planner.gamma)
        first, row = (sweeps - left) * planner.rows_per_step, 0
        for index in range(len(known)):
            state, best = np.uint64(known[index]), -np.inf
            for choice in range(tables.n_choices[state]):
                q = model.rewards[row]
                for edge in range(model.offsets[row], model.offsets[row + 1]):
                    q += model.weights[edge] * later[model.next_states[edge]]
                q = planner.q[np.uint64(first) + state, tables.choices[state, choice]] = min(q, ceiling)
                best, row = max(best, q), row + 1
            values[index] = best
        change = size = 0.0
        for index in range(len(known)):
            change = max(change, abs(values[index] - later[known[index]]))
            size = max(size, abs(values[index]))
            later[known[index]] = values[index]
        if not is_finite and change <= _SETTLED * size:
            break
