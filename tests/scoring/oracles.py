"""Slow, plain ways to get the figures that scoring computes. They read only `P` or call `step`."""

from itertools import product

import gymnasium as gym
import numpy as np

from gridmdp_envs.model import MDP, Outcomes

UNIT_COST = {"slip": 0, "step_reward": -1, "goal_reward": -1}
UP, DOWN, LEFT, RIGHT = range(4)


class Listed(gym.Env):
    """A toy-text environment made from a nested dict. It keeps its state under a name of its own."""

    def __init__(self, P, initial):
        self.P, self.initial_state_distrib = P, np.asarray(initial, float)
        self.observation_space = gym.spaces.Discrete(len(P))
        self.action_space = gym.spaces.Discrete(max(max(actions) for actions in P.values()) + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.where = int(self.np_random.choice(len(self.P), p=self.initial_state_distrib))
        return self.where, {}

    def step(self, action):
        outcomes = self.P[self.where][action]
        _, self.where, reward, ends = outcomes[
            self.np_random.choice(len(outcomes), p=[o[0] for o in outcomes])
        ]
        return self.where, reward, ends, False, {}


def chain(P, table):
    """The dense matrix of a policy's moves that do not end the episode, and its rewards."""
    moves, rewards = np.zeros((len(P), len(P))), np.zeros(len(P))
    for state in range(len(P)):
        for action, outcomes in P[state].items():
            for probability, next_state, reward, ends in outcomes:
                weight = table[state][action] * probability
                rewards[state] += weight * reward
                moves[state, next_state] += weight * (not ends)
    return moves, rewards


def values(P, table, gamma):
    """At gamma 1 this is the sum of 2**30 steps, which is exact unless a loop pays."""
    moves, rewards = chain(P, table)
    if gamma < 1:
        return np.linalg.solve(np.eye(len(P)) - gamma * moves, rewards)
    for _ in range(30):
        rewards, moves = rewards + moves @ rewards, moves @ moves
    return rewards


def optimal_values(P, n_actions, gamma):
    policies = product(*(list(P[state]) for state in range(len(P))))
    return np.max([values(P, np.eye(n_actions)[list(policy)], gamma) for policy in policies], axis=0)


def sample(table, states, rng):
    return (rng.random((len(states), 1)) < table[states].cumsum(axis=1)).argmax(axis=1)


def first_episodes(envs, table, gamma, goals=None):
    """One episode from each member of a vector environment: a dict of one number per episode."""
    rng = np.random.default_rng(1)  # with the same seed, actions and slips would be correlated
    states, _ = envs.reset(seed=0)
    running, discount = np.ones(envs.num_envs, bool), 1.0
    names = "value", "expected_return", "expected_length", "success", "failure", "timeout"
    figures = {name: np.zeros(envs.num_envs) for name in names}
    while running.any():
        states, rewards, terminated, truncated, _ = envs.step(sample(table, states, rng))
        won = terminated & (False if goals is None else goals[states])
        added = discount * rewards, rewards, 1, won, terminated & ~won, truncated & ~terminated
        for name, amount in zip(names, added, strict=True):
            figures[name] += running * amount
        running &= ~(terminated | truncated)
        discount *= gamma
    return figures


def assert_mean(samples, expected, slack=0.0):
    """Within 4.5 standard errors, and the weight of a few samples for events too rare to have been seen."""
    samples = np.asarray(samples, float)
    noise = 4.5 * samples.std() / np.sqrt(len(samples)) + 4 * abs(expected) / len(samples)
    assert abs(samples.mean() - expected) <= noise + slack, (samples.mean(), expected)


class Dense:
    """A random model with three actions, endings and unavailable actions, as dense arrays and as `mdp`.

    `P` holds only the moves that go on. Episodes start in the first half of the states.
    """

    def __init__(self, seed, size, gamma, decays=False):
        rng = self.rng = np.random.default_rng(seed)
        shape, self.gamma = (size, 3, 3), gamma
        probability, target = rng.dirichlet(np.ones(3), shape[:2]), rng.integers(size, size=shape)
        reward, decay = rng.normal(size=shape), rng.random(shape) / 5 * decays
        ends = np.broadcast_to(np.arange(3) == 0, shape).copy()
        self.available = (rng.random(shape[:2]) < 0.8) | (np.arange(3) == 1)
        self.initial = np.append(rng.dirichlet(np.ones(size // 2)), np.zeros(size - size // 2))
        self.P = np.zeros((size, 3, size))
        np.add.at(self.P, (*np.indices(shape)[:2], target), probability * ~ends)
        self.R, self.decay = (probability * reward).sum(axis=2), (probability * decay).sum(axis=2)
        lacking = np.nonzero(~self.available)
        probability[lacking], target[lacking], ends[lacking] = [1, 0, 0], lacking[0][:, None], False
        reward[(*lacking, 0)], decay[lacking] = -np.inf, 0
        columns = (column.ravel() for column in (probability, target, reward, ends))
        table = Outcomes(np.arange(0, 9 * size + 1, 3), *columns)
        self.mdp = MDP(
            table, 3, gamma=gamma, initial=self.initial, reward_decay=decay.ravel() if decays else None
        )

    def policy(self):
        weights = self.rng.random(self.R.shape) * self.available
        return weights / weights.sum(axis=1, keepdims=True)

    def q(self, later, step=-1):
        paid = self.R - (step + 1) * self.decay * (self.gamma == 1)
        return np.where(self.available, paid + self.gamma * self.P @ later, -np.inf)

    def best(self, horizon, final=0.0):
        values = final + np.zeros(len(self.P))
        for step in reversed(range(horizon)):
            values = self.q(values, step).max(axis=1)
        return values

    def within(self, tables, final=0.0):
        """The values, the first step's action values and the visits, under `tables[t]` at step t."""
        values, visits, mass = final + np.zeros(len(self.P)), 0, self.initial
        for step in reversed(range(len(tables))):
            q = self.q(values, step)
            values = (tables[step] * np.where(self.available, q, 0)).sum(axis=1)
        for table in tables:
            visits = visits + mass[:, None] * table
            mass = self.gamma * np.einsum("s,sa,sat->t", mass, table, self.P)
        return values, q, visits
