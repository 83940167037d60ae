"""What the conformance tests run over."""

from collections import Counter

import gymnasium as gym
import numpy as np

from gridmdp_envs import MDP

IDS = [name for name in gym.registry if name.startswith("GridMDP")]
OBSERVATIONS = ("state", "coordinates", "one_hot", "image")

# One next state comes with two rewards here.
SLIPPERY_CLIFF = MDP.from_env(gym.make("CliffWalkingSlippery-v1"), gamma=0.9)
# In state 1 only action 0 is available.
TWO_STATES = MDP.from_arrays(
    [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 1]]],
    [[5, 10], [-1, -np.inf]],
    gamma=0.95,
    initial=0,
    actions_first=False,
)


def required(name):
    return {"mdp": SLIPPERY_CLIFF} if name == "GridMDP-Tabular-v0" else {}


def observations_of(name):
    return ("state", "one_hot") if name == "GridMDP-Tabular-v0" else OBSERVATIONS


def outcome_chances(env, state, action):
    return {tuple(outcome): chance for chance, *outcome in env.unwrapped.P[int(state)][int(action)]}


def assert_frequencies(samples, chances):
    """Only possible things were drawn, each within five standard deviations of its expected count."""
    counts = Counter(samples)
    total = counts.total()
    assert set(counts) <= set(chances)
    for outcome, chance in chances.items():
        assert abs(counts[outcome] - total * chance) <= 5 * np.sqrt(total * chance * (1 - chance)) + 1e-6


def start_chances(env):
    initial = env.unwrapped.initial_state_distrib
    return {int(state): initial[state] for state in np.flatnonzero(initial)}
