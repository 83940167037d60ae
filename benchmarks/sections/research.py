"""Scoring a network, collecting data and soft values, each beside what a researcher would write."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import numpy as np

import planners
from benchmarks.tables import Row, Table, compared
from benchmarks.timing import EPSILON, Settings, require_agreement, timed, timed_on_new_models, timed_warm
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_TEMPERATURE, _BATCH = 0.01, 256


def research(settings: Settings) -> Table:
    """`batched=True`, `collect` and `soft_value_iteration`."""
    network = [_network(settings)] if find_spec("torch") else []
    return Table(
        "Networks, data sets and soft values",
        f"The network is DQN's CNN; its forward passes are in batches of {_BATCH}, on observations made"
        " beforehand, and the optimum is already known. Its row needs PyTorch. NumPy collects one step at"
        f" a time, and sweeps a sparse matrix until the same bound holds, at temperature {_TEMPERATURE}.",
        [*network, _collecting(settings), *_soft_values(settings)],
    )


def _map(settings: Settings, side: int, **keywords: Any) -> Any:
    size = max(8, round(side * settings.scale**0.5))
    return gym.make("GridMDP-Random-v0", size=size, map_seed=settings.seed, **keywords)


def _network(settings: Settings) -> Row:
    import torch
    from torch import nn

    torch.manual_seed(settings.seed)
    env = _map(settings, 64, observation="image")
    layers = nn.LazyConv2d(32, 8, 4), nn.LazyConv2d(64, 4, 2), nn.LazyConv2d(64, 3, 1)
    body = (part for layer in layers for part in (layer, nn.ReLU()))
    cnn = nn.Sequential(*body, nn.Flatten(), nn.LazyLinear(512), nn.ReLU(), nn.LazyLinear(4), nn.Softmax(1))

    def agent(images: Any) -> Any:
        with torch.no_grad():
            return cnn(torch.as_tensor(images).permute(0, 3, 1, 2) / 255)

    live = np.flatnonzero(env.unwrapped.live)
    shown = [env.unwrapped.observe(live[first : first + _BATCH]) for first in range(0, len(live), _BATCH)]
    theirs = timed_warm(lambda: np.concatenate([agent(images).numpy() for images in shown]))
    ours = timed_warm(partial(planners.score, env, agent, batched=True))
    table = np.full(env.unwrapped.R.shape, 0.25)
    table[live] = theirs.answer
    require_agreement("the network's value", ours.answer.value, planners.score(env, table).value, 1e-5)
    row = compared(ours.seconds, {"peer": theirs.seconds})
    return {"call": "`score` of a CNN, random 64x64", "beside": "its forward passes"} | row


def _collecting(settings: Settings) -> Row:
    env, episodes = gym.make("Taxi-v4"), settings.count(20_000, 200)
    mdp = MDP.from_env(env, 0.99)
    table = planners.greedy(planners.solve(mdp).q, explore=0.3)
    ours = timed_warm(partial(planners.collect, env, table, episodes=episodes, seed=settings.seed))
    theirs = timed(lambda: partial(_plain_episodes, mdp, table, episodes, 200, settings.seed))
    noise = 5 * theirs.answer[:, 3].std() * np.sqrt(2 / len(theirs.answer))
    require_agreement("the mean reward", ours.answer.rewards.mean(), theirs.answer[:, 3].mean(), noise)
    row = compared(ours.seconds, {"peer": theirs.seconds})
    return {"call": f"`collect`, {episodes:,} episodes of Taxi-v4", "beside": "NumPy"} | row


def _plain_episodes(mdp: MDP, table: Floats, episodes: int, limit: int, seed: int) -> Floats:
    offsets, probability, next_state, reward, terminated = mdp.outcomes
    rng, starts, choices, steps = np.random.default_rng(seed), mdp.initial.cumsum(), table.cumsum(axis=1), []
    for _ in range(episodes):
        state = starts.searchsorted(rng.random())
        for step in range(limit):
            action = choices[state].searchsorted(rng.random())
            row = state * mdp.n_actions + action
            k = offsets[row] + probability[offsets[row] : offsets[row + 1]].cumsum().searchsorted(
                rng.random()
            )
            ends = terminated[k], step == limit - 1
            steps.append((state, action, table[state, action], reward[k], next_state[k], *ends))
            state = next_state[k]
            if terminated[k]:
                break
    return np.array(steps, float)


def _soft_values(settings: Settings) -> Iterator[Row]:
    for gamma in 0.9, 0.99:

        def build(gamma: float = gamma) -> MDP:
            return MDP.from_env(_map(settings, 200), gamma)

        planner = partial(planners.soft_value_iteration, temperature=_TEMPERATURE, epsilon=EPSILON)
        ours, mdp = timed_on_new_models(planner, build), build()
        theirs = timed_warm(partial(_plain_soft_values, *mdp.to_arrays(sparse=True), mdp.live, gamma))
        require_agreement("the soft values", ours.answer.values, theirs.answer, 2 * EPSILON)
        row = compared(ours.seconds, {"peer": theirs.seconds})
        yield {"call": f"`soft_value_iteration`, random 200x200, gamma {gamma}", "beside": "NumPy"} | row


def _plain_soft_values(P: Any, R: Floats, live: Any, gamma: float) -> Floats:
    values, change = np.zeros(len(R)), np.inf
    while change * gamma / (1 - gamma) > EPSILON:
        q = R + gamma * (P @ values).reshape(R.shape)
        best = q.max(axis=1)
        swept = live * (best + _TEMPERATURE * np.log(np.exp((q - best[:, None]) / _TEMPERATURE).sum(axis=1)))
        values, change = swept, np.abs(swept - values).max()
    return values
