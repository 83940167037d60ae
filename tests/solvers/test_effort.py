"""Work grows with the job, and Ctrl-C ends it."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy import sparse

import planners
from gridmdp_envs import MDP
from planners.kernels.elimination import substitute
from planners.kernels.graphs import chain_edges
from planners.kernels.model import Model
from planners.solvers.core.linear import LinearSystem

INTERRUPTED = """
import _thread, threading
import gymnasium as gym, gridmdp_envs, planners

env = gym.make("GridMDP-Random-v0", size=100)
policy = planners.solve(env)
planners.evaluate(env, policy)
for attempt in range(40):
    try:
        threading.Timer(0.002 + attempt / 5000, _thread.interrupt_main).start()
        while True:
            planners.solve(env) if attempt % 2 else planners.evaluate(env, policy)
    except KeyboardInterrupt:
        print("stopped")
"""


@pytest.mark.slow
def test_ctrl_c_raises_and_never_crashes():
    result = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout.count("stopped")) == (0, 40), result.stderr


def test_a_long_gamblers_ruin_takes_few_sweeps():
    n = 20_000
    P = sparse.diags_array([np.full(n, 0.5), np.full(n, 0.5)], offsets=[-1, 1])
    solution = planners.solve(MDP.from_arrays(P, 0.5 * (np.arange(n + 1) == n - 1), gamma=1, terminal=[0, n]))
    assert solution.values[:n] == approx(np.arange(n) / n, abs=1e-8) and solution.backups < 300 * n


def test_a_long_maze_takes_few_updates_a_state():
    mdp = gym.make("GridMDP-Maze-v0", size=101, slip=0.2, gamma=0.999).unwrapped.mdp
    assert planners.solve(mdp).backups < 30 * 4 * mdp.live.sum()


def test_solve_does_not_sweep_rounding_noise():
    env = gym.make("GridMDP-Random-v0", size=100, step_reward=0.01, gamma=1 - 1e-9)
    assert planners.solve(env).iterations < 3000


def test_a_front_too_large_for_one_call_is_resumed():
    n = 900
    P = np.random.default_rng(0).random((n, n))
    P /= P.sum(axis=1, keepdims=True)
    R = np.random.default_rng(1).random(n)
    edges = chain_edges(Model.of(MDP.from_arrays(P, R, gamma=0.9)), np.ones(n))
    values = substitute(edges, *LinearSystem(edges)._factorised, R.copy(), False)
    assert values == approx(np.linalg.solve(np.eye(n) - 0.9 * P, R), rel=1e-12)
