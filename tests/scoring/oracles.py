"""Slow, plain ways to get the figures that scoring computes. They read only `P` or call `step`."""

from itertools import product

import gymnasium as gym
import numpy as np

import gridmdp_envs  # noqa: F401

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
