"""Small models and learners that the tests of this folder share."""

import numpy as np

from gridmdp_envs.model import MDP
from planners import greedy
from planners.learners import LEARNERS

PLANNING = ("psrl", "ucbvi")
STEPWISE = tuple(name for name in LEARNERS if name not in PLANNING)


def deterministic(moves, gamma, **keywords):
    """A model that starts in state 0, from `moves[state][action] = (next_state, reward)`."""
    next_state, reward = np.moveaxis(np.array(moves, float), -1, 0)
    P = np.eye(len(moves))[next_state.astype(int)]
    return MDP.from_arrays(P, reward, gamma=gamma, initial=0, actions_first=False, **keywords)


def python_q_learning(env, seed, step_size=0.1):
    rng = np.random.default_rng(seed)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    while True:
        state, done = env.reset()[0], False
        while not done:
            action = rng.integers(q.shape[1]) if rng.random() < 0.5 else q[state].argmax()
            after, reward, terminated, truncated, _ = env.step(action)
            q[state, action] += step_size * (
                reward + 0.9 * q[after].max() * (not terminated) - q[state, action]
            )
            state, done = after, terminated or truncated
        yield greedy(q)
