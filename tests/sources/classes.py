"""Environments as people write them, and plain ways to measure an agent in one."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Hidden(gym.Env):
    """Another environment, with its `P` out of sight."""

    def __init__(self, inner):
        self.inner = inner.unwrapped
        self.observation_space, self.action_space = inner.observation_space, inner.action_space

    def reset(self, *, seed=None, options=None):
        return self.inner.reset(seed=seed)

    def step(self, action):
        return self.inner.step(action)


class Walk(gym.Env):
    """A line of `size` cells, paying 1 at the right end. A move is made if `moves` says so."""

    def __init__(self, moves=lambda env: True, size=4):
        self.observation_space, self.action_space = spaces.Discrete(size), spaces.Discrete(2)
        self.moves, self.size = moves, size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        return self.x, {}

    def step(self, action):
        if self.moves(self):
            self.x = max(0, self.x + 2 * int(action) - 1)
        return self.x, float(self.x == self.size - 1), self.x == self.size - 1, False, {}


class Item:
    def __init__(self, cell):
        self.cell, self.taken = cell, False


class Dungeon(gym.Env):
    """A key, then a door, on a slippery 3x4 floor: arrays changed in place, objects, and a step counter."""

    MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])

    def __init__(self, max_steps=15):
        self.observation_space = spaces.Dict(cell=spaces.MultiDiscrete([3, 4]), key=spaces.Discrete(2))
        self.action_space, self.max_steps, self.episodes = spaces.Discrete(4), max_steps, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.key = np.array([self.np_random.integers(3), 0]), Item((0, 2))
        self.steps, self.episodes, self.last_reward = 0, self.episodes + 1, None
        return self.shown(), {}

    def step(self, action):
        self.steps += 1
        if self.np_random.random() < 0.2:
            action = self.action_space.sample()
        self.cell += self.MOVES[action]
        np.clip(self.cell, 0, (2, 3), out=self.cell)
        self.key.taken |= tuple(self.cell) == self.key.cell
        won = self.key.taken and tuple(self.cell) == (2, 3)
        self.last_reward = 5.0 if won else -0.1
        return self.shown(), self.last_reward, won, self.steps >= self.max_steps, {"steps": self.steps}

    def shown(self):
        return {"cell": self.cell.copy(), "key": int(self.key.taken)}


def returns(env, agent, episodes, seeds=None):
    """The total rewards of real episodes, in which `agent(observation)` gives probabilities."""
    rng, totals = np.random.default_rng(99), []
    env.reset(seed=12345)
    env.action_space.seed(54321)
    for episode in range(episodes):
        observation, _ = env.reset(seed=seeds[episode % len(seeds)] if seeds else None)
        total, over = 0.0, False
        while not over:
            action = int(np.searchsorted(np.cumsum(agent(observation))[:-1], rng.random()))
            observation, reward, terminated, truncated, _ = env.step(action)
            total, over = total + reward, terminated or truncated
        totals.append(total)
    return np.array(totals)


def assert_mean(totals, exact):
    assert totals.std() > 0
    assert abs(totals.mean() - exact) < 4 * totals.std() / np.sqrt(len(totals))
