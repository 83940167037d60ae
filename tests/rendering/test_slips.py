import gymnasium as gym
import numpy as np
import pytest

from gridmdp_envs import Tile
from gridmdp_envs.rendering.slips import slipped
from planners.solvers.problem import adapt

PORTAL = {"layout": ["S.A..", ".#...", "....G"], "tiles": {"A": Tile(sends_to=(2, 0))}}


def verdicts(name, keywords, **chance):
    """For each possible step: whether it is called a slip, and whether a sure move ends elsewhere."""
    sure = gym.make(name, **keywords, **{next(iter(chance)): 0}).unwrapped.P
    adapter = adapt(gym.make(name, **keywords, **chance))
    mdp = adapter.dynamics
    return np.transpose(
        [
            (slipped(adapter.board, mdp, state, action, landing), landing != sure[state][action][0][1])
            for state in np.flatnonzero(adapter.board.acting()).tolist()
            for action in range(mdp.n_actions)
            for _, landing, _, _ in mdp.P[state][action]
        ]
    )


@pytest.mark.parametrize(
    ("name", "keywords", "chance"),
    [
        ("GridMDP-v0", {}, {"slip": 0.2}),
        ("GridMDP-v0", {"moves": 9, "slip_to": "others"}, {"slip": 0.9}),
        ("GridMDP-v0", {"moves": 8, "octile": True}, {"slip": 0.2}),
        ("GridMDP-Windy-v0", {"moves": 9}, {"slip": 0.2}),
        ("GridMDP-Cliff-v0", {}, {"slip": 0.2}),
        ("FrozenLake8x8-v1", {}, {"is_slippery": True}),
        ("CliffWalking-v1", {}, {"is_slippery": True}),
    ],
)
def test_a_slip_is_a_step_that_a_sure_move_would_not_make(name, keywords, chance):
    called, real = verdicts(name, keywords, **chance)
    assert real.any() and np.array_equal(called, real)


@pytest.mark.parametrize(("keywords", "slip"), [(PORTAL, 0.2), ({}, 1)])
def test_in_doubt_no_slip_is_claimed(keywords, slip):
    called, real = verdicts("GridMDP-v0", keywords, slip=slip)
    assert called.sum() > real.sum() / 2 and real[called].all()
