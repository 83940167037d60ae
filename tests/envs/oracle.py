"""Textbook dense solvers that use nothing but an environment's `P`, `R` and `gamma`."""

import gymnasium as gym
import numpy as np

import gridmdp_envs  # noqa: F401 (registers the ids)

UNIT_COST = {"slip": 0, "step_reward": -1, "goal_reward": -1}


def make(name="GridMDP-v0", **keywords):
    return gym.make(name, **keywords).unwrapped


def optimal_q(env):
    P = np.asarray(env.P).reshape(env.R.size, -1)
    values = np.zeros(len(env.R))
    for _ in range(5000):
        q = env.R + env.gamma * (P @ values).reshape(env.R.shape)
        if np.abs(q.max(axis=1) - values).max() < 1e-12:
            return q
        values = q.max(axis=1)
    raise AssertionError("value iteration did not settle")


def optimal_values(env):
    return optimal_q(env).max(axis=1).reshape(env.shape)


def start_value(env):
    return optimal_q(env).max(axis=1) @ env.initial_state_distrib


def policy_values(env, policy):
    P = np.einsum("sa,sat->st", policy, np.asarray(env.P)) * env.live
    return np.linalg.solve(np.eye(len(P)) - env.gamma * P, (policy * env.R).sum(axis=1))


def uniform(env):
    return np.full(env.R.shape, 1 / env.R.shape[1])


def greedy(q, explore=0.0):
    best = q > q.max(axis=1, keepdims=True) - 1e-9
    return (1 - explore) * best / best.sum(axis=1, keepdims=True) + explore / q.shape[1]
