"""Making, stepping and drawing. Both sides play FrozenLake's own maps, so that they can be cross-checked."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import envpool
import gymnasium as gym
import numpy as np
from envpool.python.protocol import GymnasiumEnvPool
from gymnasium.envs.toy_text.frozen_lake import MAPS, generate_random_map

import planners
from benchmarks.models.builder import scaled_side
from benchmarks.tables import Row, Seconds, Table, compared
from benchmarks.timing import EPSILON, Settings, Timed, require_agreement, timed, timed_warm
from gridmdp_envs.model.arrays import Ints

_LAKE = "FrozenLake8x8-v1"
_SAME_LAKE: dict[str, Any] = {"layout": MAPS["8x8"], "slip": 2 / 3, "max_episode_steps": 200}


def environments(settings: Settings) -> Table:
    """Each call beside Gymnasium's FrozenLake, or EnvPool's."""
    rows = [
        *_make(settings),
        _step(settings),
        _vector_step(settings, 256),
        _vector_step(settings, 4096),
        _render(settings),
    ]
    return Table(
        "Environments",
        "Steps and frames are on FrozenLake's 8x8 map, with random actions and resets included; both sides"
        " must end episodes equally often. EnvPool runs on one thread and on all cores, and its best counts.",
        rows,
    )


def _make(settings: Settings) -> list[Row]:
    side = scaled_side(300, settings.scale)
    lake = generate_random_map(side, seed=settings.seed)
    theirs = timed(lambda: partial(gym.make, "FrozenLake-v1", desc=lake))
    same = timed_warm(partial(gym.make, "GridMDP-v0", layout=lake, slip=2 / 3))
    generated = timed_warm(partial(gym.make, "GridMDP-Random-v0", size=side, map_seed=settings.seed))
    our_values, their_values = (
        planners.solve(run.answer, EPSILON, gamma=0.99).values for run in (same, theirs)
    )
    require_agreement("the models of one lake", our_values, their_values, EPSILON)
    return [
        {"call": f"`gym.make`, {side}x{side}, {what}"}
        | compared(ours.seconds, {"FrozenLake": theirs.seconds})
        for what, ours in (("the same map", same), ("a random grid", generated))
    ]


def _step(settings: Settings) -> Row:
    actions = np.random.default_rng(settings.seed).integers(4, size=settings.count(200_000, 20_000)).tolist()
    ours, theirs = (
        timed_warm(partial(_play, env, actions, settings.seed))
        for env in (gym.make("GridMDP-v0", **_SAME_LAKE), gym.make(_LAKE))
    )
    return _per_step("`step`", len(actions), ours, "FrozenLake", theirs)


def _vector_step(settings: Settings, n_envs: int) -> Row:
    shape = max(50, settings.count(500_000, 0) // n_envs), n_envs
    actions = np.random.default_rng(settings.seed).integers(4, size=shape, dtype=np.int32)
    envs = gym.make_vec("GridMDP-v0", n_envs, **_SAME_LAKE)
    envs.reset(seed=settings.seed)
    ours = timed_warm(partial(_play_vector, envs, actions))
    runs = []
    for threads in {1, os.cpu_count() or 1}:
        pool = envpool.make_gymnasium(_LAKE, num_envs=n_envs, num_threads=threads, seed=settings.seed)
        pool.reset()
        runs.append(timed_warm(partial(_play_vector, pool, actions)))
        pool.close()
    theirs = min(runs, key=lambda run: run.seconds)
    return _per_step(
        f"`make_vec`, {n_envs:,} environments, per step of one", actions.size, ours, "EnvPool", theirs
    )


def _render(settings: Settings) -> Row:
    actions = np.random.default_rng(settings.seed).integers(4, size=settings.count(200, 20)).tolist()
    envs = (
        gym.make("GridMDP-v0", render_mode="rgb_array", **_SAME_LAKE),
        gym.make(_LAKE, render_mode="rgb_array"),
    )
    ours, theirs = (timed_warm(partial(_film, env, actions, settings.seed)) for env in envs)
    call = f"`rgb_array` frame, {ours.answer} pixels (FrozenLake: {theirs.answer})"
    peer = {"FrozenLake": Seconds(theirs.seconds / len(actions))}
    return {"call": call} | compared(Seconds(ours.seconds / len(actions)), peer)


def _per_step(call: str, steps: int, ours: Timed[int], peer: str, theirs: Timed[int]) -> Row:
    five_deviations = 5 * np.sqrt(ours.answer + theirs.answer)
    require_agreement(f"episodes ended by {call} and {peer}", ours.answer, theirs.answer, five_deviations)
    return {"call": call} | compared(Seconds(ours.seconds / steps), {peer: Seconds(theirs.seconds / steps)})


def _play(env: gym.Env[int, int], actions: Sequence[int], seed: int) -> int:
    """The number of episodes that end."""
    env.reset(seed=seed)
    endings = 0
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            endings += 1
            env.reset()
    return endings


def _play_vector(envs: gym.vector.VectorEnv | GymnasiumEnvPool, actions: Ints) -> int:
    """The number of episodes that terminate."""
    return sum(int(np.count_nonzero(envs.step(batch)[2])) for batch in actions)


def _film(env: gym.Env[int, int], actions: Sequence[int], seed: int) -> str:
    """Draw a frame after each action, and return the frames' size."""
    env.reset(seed=seed)
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
        height, width, _ = np.asarray(env.render()).shape
    return f"{width}x{height}"
