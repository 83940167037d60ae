"""`collect`: the episodes of any agent as a data set, with the probability of each action taken."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.sampling import independent_seed
from planners.kernels.jit import kernel
from planners.learners.draws import uniform
from planners.learners.provenance import Provenance, provenance, write_minari
from planners.learners.simulator import Simulator, bisect, draw_outcome, draw_start, simulator
from planners.scoring.agents import Agent, adapt_for, agent_policy, marked, own_steps
from planners.solvers.backward_induction import checked_horizon
from planners.solvers.evaluation import state_visits
from planners.solvers.problem import Problem
from planners.solvers.results import Record

MAX_STEPS = 50_000_000
_STEPS_PER_CALL = 2**18
_START, _ACT, _OUTCOME, _DRAWS_PER_STEP = range(4)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Record):
    """Episodes, one after another, as read-only arrays with an entry for each step.

    Attributes:
        states: The model's numbers, from 0, by which every table is indexed.
        actions: Likewise, the actions taken.
        next_states: Likewise, the states that they led to.
        probabilities: The agent's probability of the action that it took.
        rewards: What the problem pays, before any `NormalizeReward`.
        terminated: As `step` returns it.
        truncated: Likewise. An ending on the last step of the time limit is both.
        episodes: The number of the episode, from 0.
        steps: The number of the step within its episode, from 0.
    """

    states: Ints
    actions: Ints
    probabilities: Floats
    rewards: Floats
    next_states: Ints
    terminated: Bools
    truncated: Bools
    episodes: Ints
    steps: Ints
    _provenance: Provenance

    @cached_property
    def observations(self) -> Any:
        """What the environment shows in `states`, stacked as a vector environment's observations are."""
        return self._provenance.show(self.states)

    @cached_property
    def next_observations(self) -> Any:
        """Likewise for `next_states`."""
        return self._provenance.show(self.next_states)

    def to_minari(self, id: str, **metadata: Any) -> Any:
        """Store the episodes as the local Minari data set `id`, and return it. Needs the `minari` extra.

        Its reference scores are exact: the expected return of the uniform random policy, and the best
        possible. They are left out if one is infinite. An episode's `infos` have `"state"` and
        `"probability"`, whose first entries belong to the reset. Minari stores only Gymnasium's own spaces.
        `metadata`, such as `author=`, goes to `minari.create_dataset_from_buffers`.
        """
        return write_minari(self, self._provenance, id, metadata)

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        return f"<Dataset of {self.episodes[-1] + 1:,} episodes, {len(self):,} steps>"


def collect(
    problem: Problem,
    agent: Agent,
    *,
    episodes: int,
    seed: int = 0,
    horizon: int | None = None,
    batched: bool = False,
) -> Dataset:
    """Sample whole episodes of an agent from the model. The environment is left as it is.

    Args:
        problem: An environment or an `MDP`.
        agent: Anything that `score` takes.
        episodes: How many. More episodes with the same seed begin with the same ones.
        seed: Its numbers are independent of those of `np.random.default_rng(seed)`.
        horizon: Where episodes are cut off, by default at the time limit.
        batched: Whether a callable agent takes many observations at once.

    Raises:
        ValueError: If the episodes take over 50 million steps, or have no limit and may never end.
    """
    episodes, seed = whole_number("episodes", episodes, 1), whole_number("seed", seed, 0)
    adapter = adapt_for(problem, agent)
    mdp = adapter.dynamics
    horizon = (adapter.time_limit or own_steps(agent)) if horizon is None else horizon
    if horizon is not None:
        horizon = checked_horizon(mdp, whole_number("horizon", horizon, 1), adapter.time_limit)
    table, plan, _ = agent_policy(adapter, mdp, marked(agent, batched))
    _check_size(episodes * (1 if horizon else _expected_length(mdp, table)))

    tables, planned = table[None], np.empty((0, 0), np.int32)
    if plan.ndim == 3:
        tables = np.concatenate([plan[:horizon], tables], dtype=float)
    else:
        planned = plan[:horizon].astype(np.int32)
    states, actions, outcomes, steps = _sample(mdp, tables, planned, horizon, episodes, seed)
    probabilities = tables[np.minimum(steps, len(tables) - 1) if len(tables) > 1 else 0, states, actions]
    probabilities[steps < len(planned)] = 1.0
    next_states, rewards, terminated = (column.take(outcomes) for column in mdp.outcomes[2:])
    if mdp.reward_decay is not None:
        rewards -= (steps + 1) * mdp.reward_decay.take(outcomes)
    begins = np.flatnonzero(steps == 0)
    return Dataset(
        states=states,
        actions=actions,
        probabilities=probabilities,
        rewards=rewards,
        next_states=next_states.astype(np.int64),
        terminated=terminated,
        truncated=steps == (horizon or 0) - 1,
        episodes=np.repeat(np.arange(episodes), np.diff(begins, append=len(steps))),
        steps=steps,
        _provenance=provenance(adapter, horizon, states, next_states),
    )


def _expected_length(mdp: MDP, table: Floats) -> float:
    visits = state_visits(mdp.replace(gamma=1), table)
    if np.isinf(visits).any():
        raise ValueError(
            f"the problem has no time limit, and from {mdp.state_name(int(visits.argmax()))} this agent's"
            " episodes never end: pass horizon="
        )
    return float(visits.sum())


def _check_size(steps: float) -> None:
    if steps > MAX_STEPS:
        raise ValueError(
            f"these episodes take over the limit of {MAX_STEPS:,} steps: pass fewer episodes= or a smaller"
            " horizon="
        )


def _sample(mdp: MDP, tables: Floats, plan: Ints, horizon: int | None, episodes: int, seed: int) -> Ints:
    """`(4, N)`: each step's state, action, place in the table of outcomes, and number in its episode.

    Step t takes the actions `plan[t]`, or else draws from `tables[t]`, or else from the last of `tables`.
    """
    cumulative = tables.cumsum(axis=2)
    cumulative /= cumulative[:, :, -1:]  # so that no draw gets past the last action that has a chance
    counter = int(independent_seed(seed).generate_state(1, np.uint64)[0] >> 2)
    flat, parts, total, state, step = cumulative.reshape(len(tables), -1), [], 0, 0, 0
    while episodes:
        part, first = np.empty((4, _STEPS_PER_CALL), np.int32), counter + total * _DRAWS_PER_STEP
        taken, episodes, state, step = _play(
            simulator(mdp), flat, plan, mdp.n_actions, horizon or -1, first, episodes, state, step, part
        )
        parts.append(part[:, :taken])
        _check_size(total := total + taken)
    return np.concatenate(parts, axis=1, dtype=np.int64)


@kernel
def _play(
    model: Simulator,
    cumulative: Floats,
    plan: Ints,
    n_actions: int,
    limit: int,
    counter: int,
    episodes: int,
    state: int,
    step: int,
    out: Ints,
) -> tuple[int, int, int, int]:
    """Go on from `state` and `step` until `out` is full or no episode is left, and tell how far that got."""
    next_state, terminated = model.outcomes.next_state, model.outcomes.terminated
    taken, policy = 0, cumulative.ravel()
    while episodes and taken < out.shape[1]:
        if step == 0:
            state = draw_start(model, uniform(counter + _START))
        if step < len(plan):
            action = plan[step, state]
        else:
            first = min(step, len(cumulative) - 1) * cumulative.shape[1] + state * n_actions
            action = bisect(policy, first, n_actions, uniform(counter + _ACT)) - first
        outcome = draw_outcome(model, state * n_actions + action, uniform(counter + _OUTCOME))
        out[0, taken], out[1, taken], out[2, taken], out[3, taken] = state, action, outcome, step
        state, step, taken, counter = next_state[outcome], step + 1, taken + 1, counter + _DRAWS_PER_STEP
        if terminated[outcome] or step == limit:
            episodes, step = episodes - 1, 0
    return taken, episodes, state, step
