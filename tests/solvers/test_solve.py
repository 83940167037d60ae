"""`solve` on models large enough for its fast routes, and beside threads, forks and interrupts."""

import os
import signal
import subprocess
import sys
import textwrap
import zlib
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import spsolve

import planners
from gridmdp_envs import MDP


def grid(name="Random", **keywords):
    return gym.make(f"GridMDP-{name}-v0", **{"size": 31} | keywords).unwrapped.mdp


def tangle(n, n_actions, successors, gamma, terminal=0, clusters=1):
    """Random successors, within one of several clusters but for a rare crossing."""
    rng = np.random.default_rng(n)
    rows = np.repeat(np.arange(n * n_actions), successors)
    columns = rng.integers(0, n // clusters, len(rows)) + rows // n_actions // (n // clusters) * (
        n // clusters
    )
    columns[::997] = rng.integers(0, n, len(columns[::997]))
    P = sparse.csr_array((rng.random(len(rows)), (rows, columns)), shape=(n * n_actions, n))
    R = rng.normal(size=(n, n_actions)) - 3 * (gamma == 1)
    R[::3, -1] = -np.inf
    return MDP.from_arrays(P / P.sum(axis=1)[:, None], R, gamma=gamma, terminal=np.arange(terminal))


def dense(n, n_actions, gamma):
    rng = np.random.default_rng(n)
    return MDP.from_arrays(rng.dirichlet(np.ones(n), (n, n_actions)), rng.random((n, n_actions)), gamma=gamma)


def ring(n, gamma):
    states = np.arange(n)
    P = [sparse.csr_array((np.ones(n), (states, (states + step) % n))) for step in (1, 2)]
    return MDP.from_arrays(P, np.random.default_rng(0).normal(size=(n, 2)), gamma=gamma)


MODELS = {
    "random": lambda: grid(),
    "far-sighted": lambda: grid(gamma=0.9999),
    "costly": lambda: grid(step_reward=-0.04, slip=0.6),
    "undiscounted": lambda: grid(step_reward=-0.01, gamma=1, wall_density=0),
    "nine moves": lambda: grid(moves=9),
    "hills": lambda: grid("Hills", size=70),
    "maze": lambda: grid("Maze", slip=0.2),
    "tangle": lambda: tangle(400, 5, 4, 0.99),
    "tangle with endings": lambda: tangle(400, 3, 4, 0.999, terminal=3),
    "undiscounted tangle": lambda: tangle(400, 3, 4, 1, terminal=3),
    "two tangles": lambda: tangle(600, 3, 4, 0.999, clusters=2),
    "small tangle": lambda: tangle(150, 11, 9, 0.9),
    "dense": lambda: dense(60, 3, 0.99),
    "ring": lambda: ring(500, 0.9999),
}


def values_by_lu(mdp, policy):
    P, R = mdp.to_arrays(sparse=True)
    states = np.arange(mdp.n_states)
    chain = sparse.diags_array(mdp.gamma * mdp.live) @ P[states * mdp.n_actions + policy]
    values = spsolve(sparse.csc_array(sparse.eye_array(mdp.n_states) - chain), R[states, policy])
    return values, R + mdp.gamma * (P @ values).reshape(R.shape)


@pytest.mark.parametrize("name", MODELS)
def test_against_policy_iteration_by_lu(name):
    mdp = MODELS[name]()
    solution = planners.solve(mdp)
    attained, q = best, _ = values_by_lu(mdp, solution.policy)
    while (q.max(axis=1) - best).max() > 1e-13 * np.abs(best).max():
        best, q = values_by_lu(mdp, q.argmax(axis=1))
    scale = np.abs(best).max()
    assert np.abs(solution.values - best).max() <= solution.error_bound + 1e-12 * scale
    assert solution.error_bound <= 0.5e-8 * scale and (best - attained).max() <= 1e-8 * scale
    assert solution.q == approx(q, abs=1e-8 * scale)
    assert solution.optimal_actions[np.arange(mdp.n_states), solution.policy].all()


@pytest.mark.parametrize("name", ["nine moves", "tangle", "small tangle", "dense"])
def test_sweeps_match_plain_numpy_in_every_layout(name):
    mdp, steps = MODELS[name](), []
    P, R = mdp.to_arrays(sparse=True)
    with pytest.raises(planners.ConvergenceError):
        start = np.random.default_rng(0).random(mdp.n_states) * mdp.live
        planners.modified_policy_iteration(
            mdp, k=2, initial_values=start, max_iterations=1, callback=steps.append
        )
    q = R + mdp.gamma * (P @ start).reshape(R.shape)
    chosen = np.arange(mdp.n_states), q.argmax(axis=1)
    for _ in range(2):
        q = R + mdp.gamma * (P @ q[chosen]).reshape(R.shape)
    assert steps[0].values == approx(q[chosen])


@pytest.mark.parametrize("step_reward", [0, -1])
def test_the_policy_finds_a_goal_too_far_for_float64_to_see(step_reward):
    mdp = grid("Maze", size=101, gamma=0.3, slip=0, step_reward=step_reward)
    chain = mdp.to_arrays(sparse=True)[0][np.arange(mdp.n_states) * 4 + planners.solve(mdp).policy]
    assert len(breadth_first_order(chain.T, mdp.goals.argmax())[0]) == mdp.live.sum() + 1


@pytest.mark.parametrize("gamma", [1 - 1e-7, 1 - 1e-12, 1])
@pytest.mark.parametrize("step_reward", [0, -0.001])
def test_a_large_grid_near_gamma_one(gamma, step_reward):
    mdp = grid(size=80, gamma=gamma, step_reward=step_reward)
    solution = planners.solve(mdp)
    scale = np.abs(solution.values[np.isfinite(solution.values)]).max()
    assert planners.evaluate(mdp, solution) == approx(solution.values, abs=1e-8 * scale)
    assert solution.q.max(axis=1) == approx(solution.values, abs=1e-8 * scale)


def test_threads_get_the_same_answers():
    models = [MODELS[name]() for name in ("random", "undiscounted", "tangle", "ring")] * 3
    with ThreadPoolExecutor(4) as pool:
        for mdp, solution in zip(models, pool.map(planners.solve, models), strict=True):
            np.testing.assert_array_equal(solution.values, planners.solve(mdp).values)


def run_python(code, **environment):
    prelude = "import gymnasium as gym, gridmdp_envs, planners\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment)


@pytest.mark.slow
def test_the_thread_count_changes_nothing():
    code = """
        from tests.solvers.test_solve import grid, tangle, digest
        print(digest(grid(size=150, gamma=0.999)), digest(tangle(12_000, 2, 4, 1, terminal=30)))
    """
    names = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    one, four = (run_python(code, **dict.fromkeys(names, count)).communicate()[0] for count in "14")
    assert one == four != ""


def digest(mdp):
    return zlib.crc32(planners.solve(mdp).values)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_child_can_solve():
    child = run_python("""
        import os
        env = gym.make("GridMDP-v0")
        planners.solve(env)
        if os.fork():
            os.wait()
        else:
            print(round(planners.solve(env).start_value, 7))
    """)
    assert child.communicate(timeout=120)[0] == "0.2932992\n"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.slow
def test_ctrl_c_interrupts_a_long_solve():
    child = run_python("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        env = gym.make("GridMDP-Random-v0", size=700, gamma=0.9999, slip=0.6)
        try:
            planners.solve(env, callback=lambda snapshot: print("running", flush=True))
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert child.stdout.readline() == "running\n"
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=120)[0].split() in (["interrupted"], ["running", "interrupted"])
