"""`score`, the first time on a problem and after that."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import planners
from benchmarks.models.builder import scaled_side
from benchmarks.tables import OURS, Ratio, Row, Table, compared
from benchmarks.timing import EPSILON, Settings, Timed, require_agreement, timed, timed_solve
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats, Ints

_ROLLOUTS = 1000
_CALLS = (
    "A cold call is the first on a new environment, and so includes finding the optimum. A warm call comes"
    " after it. Both score the optimal policy and write the report as text."
)


def beside_rollouts(settings: Settings) -> Table:
    """An exact score beside the estimate that it replaces."""
    make, gamma = partial(gym.make, "Taxi-v4"), 0.99
    policy = planners.solve(make(), gamma=gamma).policy
    theirs = timed(lambda: partial(_returns, make(), policy.tolist(), settings.seed))
    noise = 5 * theirs.answer.std() / np.sqrt(_ROLLOUTS)
    rows: list[Row] = []
    for call, ours in _cold_and_warm(make, policy, gamma).items():
        assert ours.answer.expected_return is not None  # Taxi has a time limit
        require_agreement("the return on Taxi", ours.answer.expected_return, theirs.answer.mean(), noise)
        rows.append({"call": call} | compared(ours.seconds, {f"{_ROLLOUTS:,} rollouts": theirs.seconds}))
    note = f"{_CALLS} The cold call also reads Taxi's model. No other policy has shorter rollouts."
    return Table("`score` on Taxi-v4", note, rows)


def beside_solve(settings: Settings) -> Table:
    """The largest grid, with a time limit that is long enough to cross it."""
    side, limit, gamma = scaled_side(1000, settings.scale), scaled_side(10_000, settings.scale), 0.999
    keywords: dict[str, Any] = {"size": side, "map_seed": settings.seed, "max_episode_steps": limit}
    make = partial(gym.make, "GridMDP-Random-v0", gamma=gamma, **keywords)
    solved = timed_solve(MDP.from_env(make()))
    rows: list[Row] = []
    for call, ours in _cold_and_warm(make, solved.answer.policy, gamma).items():
        values = ours.answer.value, ours.answer.optimal_value
        require_agreement("the values of `score` and `solve`", values, solved.answer.start_value, 2 * EPSILON)
        cost = Ratio(ours.seconds / solved.seconds)
        rows.append({"call": call, OURS: ours.seconds, "our `solve`": solved.seconds, "cost in solves": cost})
    note = (
        f"The map is a random {side}x{side} grid at gamma {gamma}, with a limit of {limit:,} steps. {_CALLS}"
    )
    return Table("`score` on a large map", note, rows)


def _cold_and_warm(
    make: Callable[[], gym.Env[int, int]], policy: Ints, gamma: float
) -> dict[str, Timed[planners.Score]]:
    def report(env: gym.Env[int, int]) -> planners.Score:
        result = planners.score(env, policy, gamma=gamma)
        str(result)  # so that no figure is left to be worked out later
        return result

    report(known := make())
    return {"cold": timed(lambda: partial(report, make())), "warm": timed(lambda: partial(report, known))}


def _returns(env: gym.Env[int, int], policy: list[int], seed: int) -> Floats:
    env.reset(seed=seed)
    returns = []
    for _ in range(_ROLLOUTS):
        state, total, over = env.reset()[0], 0.0, False
        while not over:
            state, reward, terminated, truncated, _ = env.step(policy[state])
            total, over = total + float(reward), terminated or truncated
        returns.append(total)
    return np.array(returns)
