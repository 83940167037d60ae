"""The planners against dense NumPy, on many shapes and on both sides of each size where the route changes."""

from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse

import planners
from gridmdp_envs import MDP
from planners.kernels.graphs import chain_edges
from planners.kernels.model import Model
from planners.solvers.core import linear
from tests.solvers.oracle import TableEnv


def lattice(states, n, rng, dimensions):
    strides = round(n ** (1 / dimensions)) ** np.arange(dimensions)
    return np.clip(states + rng.choice([*strides, *-strides], states.shape), 0, n - 1)


SHAPES = {
    "random": lambda s, n, rng: rng.integers(0, n, s.shape),
    "periodic": lambda s, n, rng: (rng.integers(0, n // 2, s.shape) * 2 + (s + 1) % 2) % n,
    "hubs": lambda s, n, rng: np.where(rng.random(s.shape) < 0.3, s % 3, rng.integers(s, s + 4) % n),
    "chain": partial(lattice, dimensions=1),
    "acyclic": lambda s, n, rng: np.minimum(s + rng.integers(1, 30, s.shape), n - 1),
    "cube": partial(lattice, dimensions=3),
    "queues": lambda s, n, rng: np.clip(
        s + rng.choice([1, int(n**0.5) - 1, -int(n**0.5)], s.shape), 0, n - 1
    ),
}
SWEEPING = [
    planners.value_iteration,
    planners.gauss_seidel,
    planners.prioritized_sweeping,
    planners.modified_policy_iteration,
]


@cache
def model(shape, n, gamma, mixed):
    """Five actions, which overfill one pack of four. At gamma 1 each may lead to the last state, an end."""
    rng = np.random.default_rng(n)
    states = np.repeat(np.arange(n), 5 * 3).reshape(-1, 3)
    successors, chances = SHAPES[shape](states, n, rng), rng.dirichlet(np.ones(3), 5 * n)
    ends = [n - 1] if gamma == 1 or n % 2 else []
    if gamma == 1:
        successors[:, 0], chances = n - 1, 0.9 * chances + [0.1, 0, 0]
    P = sparse.csr_array((chances.ravel(), (np.repeat(np.arange(5 * n), 3), successors.ravel())), (5 * n, n))
    R = rng.random((n, 5)) * (10.0 ** np.linspace(9, -9, n)[:, None] if mixed else 1)
    R[ends] = 0
    going = np.ones(n)
    going[ends] = 0
    ahead = sparse.diags_array(gamma * np.repeat(going, 5)) @ P
    return MDP.from_arrays(P, R, gamma=gamma, terminal=ends or None), sparse.csr_array(ahead), R


def check(shape, n, gamma, mixed, solvers):
    mdp, ahead, R = model(shape, n, gamma, mixed)
    best = np.zeros(n)
    for _ in range(800 if mixed else 350):
        q = R + (ahead @ best).reshape(n, 5)
        best = q.max(axis=1)
    for solver in solvers:
        solution = solver(mdp)
        assert np.abs(solution.values - best).max() <= solution.error_bound + 1e-14 * best.max()
        np.testing.assert_allclose(solution.values, best, rtol=1e-6, atol=1e-15)
        np.testing.assert_allclose(q[np.arange(n), solution.policy], best, rtol=2e-6, atol=1e-15)

    W = sum(ahead[action::5] for action in range(5)) / 5
    values, uniform = np.zeros(n), np.full((n, 5), 0.2)
    for _ in range(800):  # LU would lose the digits of the small values
        values = R.mean(axis=1) + W @ values
    np.testing.assert_allclose(planners.evaluate(mdp, uniform), values, rtol=1e-9)
    visits = np.linalg.solve(np.eye(n) - W.toarray().T, mdp.initial)
    found = planners.occupancy(mdp, uniform).sum(axis=1)
    np.testing.assert_allclose(found[mdp.live], visits[mdp.live], rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("gamma", "mixed"), [(0.9, False), (1, False), (0.9, True), (1, True)])
def test_every_planner(shape, gamma, mixed):
    for n in (10, 17, 65, 198, 203, 330):
        check(shape, n, gamma, mixed, [planners.solve, planners.policy_iteration, *SWEEPING])


@pytest.mark.parametrize("shape", SHAPES)
def test_large_models(shape):
    check(shape, 2000, 0.9, False, [planners.solve, planners.value_iteration])
    check(shape, 1025, 1, True, [planners.solve])


@pytest.mark.parametrize("part", ["outgoing", "incoming", "inverse"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("factor", [1 + 1e-6, np.nan])
def test_one_corrupt_factor_is_caught(part, transposed, factor):
    mdp, _, R = model("cube", 65, 0.9, False)
    system = linear.LinearSystem(chain_edges(Model.of(mdp), np.full(R.size, 0.2)))
    system.solve(R[:, 0], transposed)
    entries = getattr(system._factorised[-1], part)
    entries[entries.argmax()] *= factor
    with pytest.raises(ArithmeticError, match="own check"):
        system.solve(R[:, 0], transposed)


@pytest.mark.parametrize("function", [planners.evaluate, planners.occupancy, planners.score])
def test_a_wrong_solution_never_reaches_the_user(function, monkeypatch):
    substitute = linear.substitute
    monkeypatch.setattr(linear, "substitute", lambda *arguments: 1.001 * substitute(*arguments))
    with pytest.raises(ArithmeticError):
        function(model("chain", 17, 0.9, False)[0], np.zeros(17, int))


@pytest.mark.parametrize("n", [15, 16, 17, 32])
def test_a_dead_end_that_is_entered_without_ending_the_episode(n):
    """It is read from just past the last block of live states."""
    table = [[[(1.0, state + 1, 1.0, False)]] for state in range(n)] + [[[(1.0, n, 0.0, True)]]]
    solution = planners.solve(MDP.from_env(TableEnv(table, 1), 0.9))
    np.testing.assert_allclose(solution.values, 10 * (1 - 0.9 ** np.arange(n, -1, -1)), atol=1e-7)
