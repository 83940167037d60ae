"""`P` as a dict and as an array."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import gridmdp_envs  # noqa: F401


@pytest.fixture
def world():
    return gym.make("GridMDP-v0").unwrapped


def test_as_a_dict(world):
    P = world.P
    assert list(P) == list(range(25)) and list(P[20].keys()) == [0, 1, 2, 3] and 25 not in P
    assert sorted(P[np.int64(3)][3]) == [(0.1, 3, 0.0, False), (0.1, 8, -1.0, True), (0.8, 4, 1.0, True)]
    assert {tuple(map(type, outcome)) for outcome in P[20][0]} == {(float, int, float, bool)}
    assert P == {state: dict(actions.items()) for state, actions in P.items()}
    with pytest.raises(KeyError):
        P[-1]


def test_as_an_array(world):
    P, R, values = world.P, world.R, np.zeros(25)
    for _ in range(300):
        q = R + world.gamma * P @ values
        values = q.max(axis=1)
    policy, states = q.argmax(axis=1), np.arange(25)
    exact = np.linalg.solve(np.eye(25) - world.gamma * P[states, policy], R[states, policy])
    assert values[20] == approx(0.2932992) and exact == approx(values)
    assert P.shape == (25, 4, 25) and P[3, 3, 4] == 0.8 and P[3] @ values == approx(P[3, :] @ values)
    assert np.einsum("sat->sa", P) == approx(1) and P.sum(axis=2) == approx(1)


def test_it_cannot_be_edited(world):
    P = world.P
    P[0][0].clear()
    assert P[0][0]
    with pytest.raises(TypeError):
        P[0][0] = []
    with pytest.raises(ValueError, match="read-only"):
        P *= 2
    with pytest.raises(ValueError, match="read-only"):
        P[0, 0][0] = 1


def test_a_huge_dense_view_is_refused():
    P = gym.make("GridMDP-Random-v0", size=100).unwrapped.P
    assert P.shape == (10_000, 4, 10_000) and P[9900][0]
    with pytest.raises(ValueError, match="to_arrays"):
        np.asarray(P)
