"""Each route of `solve`, on middling models that are not maps, against plain sweeps and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from scipy.sparse.csgraph import bellman_ford

import planners
from gridmdp_envs import MDP

SEEDS = st.integers(0, 10**6)


def matrix(targets, chances, n):
    """`(S*A, S)` from `(S, A, successors)`."""
    targets, chances = np.broadcast_arrays(targets, chances)
    rows = np.repeat(np.arange(targets[..., 0].size), targets.shape[-1])
    return sparse.csr_array((chances.ravel(), (rows, targets.ravel())), (rows[-1] + 1, n))


def swept(P, R, gamma, policy=None):
    """The limit of synchronous sweeps from 0, which at gamma 1 is V* if the rewards have one sign."""
    values = np.zeros(len(R))
    for _ in range(100_000):
        q = R + gamma * (P @ values).reshape(R.shape)
        before, values = values, q.max(axis=1) if policy is None else q[np.arange(len(R)), policy]
        if (np.abs(values - before) <= 1e-15 * np.abs(values)).all():
            return values
    raise AssertionError("the oracle did not settle")


def assert_solved(P, R, gamma, **keywords):
    solution, best = planners.solve(MDP.from_arrays(P, R, gamma=gamma, **keywords)), swept(P, R, gamma)
    scale = np.abs(best).max() or np.abs(R[R != 0]).min()
    assert np.abs(solution.values - best).max() <= solution.error_bound + 1e-12 * scale
    assert solution.error_bound <= 0.5e-8 * scale
    assert (best - swept(P, R, gamma, solution.policy)).max() <= 1e-8 * scale
    return solution


def protocol(seed, n, back):
    """Steps lead forward, or with the chance `back` a little way back. The last two states are ends."""
    rng, states = np.random.default_rng(seed), np.arange(n)[:, None, None]
    jumps = np.where(
        rng.random((n, 3, 2)) < back, -rng.integers(0, 6, (n, 3, 2)), rng.integers(1, 40, (n, 3, 2))
    )
    jumps[:, 1:, 1] = np.where(rng.random((n, 2)) < 0.5, jumps[:, 1:, 0], jumps[:, 1:, 1])
    jumps[:, 0, 0] = rng.integers(1, 40, n)
    targets = np.where(states + jumps < n - 2, np.maximum(states + jumps, 0), n - 1 - jumps % 2)
    targets[-2:] = states[-2:]
    chance = rng.uniform(0.3, 0.7, (n, 3, 1))
    unavailable = np.where((rng.random((n, 3)) < 0.3) & [False, True, True], -np.inf, 0.0)
    unavailable[-2:] = 0
    return matrix(targets, np.concatenate((chance, 1 - chance), axis=2), n), unavailable


@settings(max_examples=25)
@given(
    SEEDS,
    st.sampled_from([0, 0.1, 0.5]),
    st.sampled_from(["most", "least", "cost"]),
    st.sampled_from([1, 0.99]),
)
def test_protocols(seed, back, question, gamma):
    n = 600
    P, R = protocol(seed, n, back)
    success = (P @ (np.arange(n) == n - 1)).reshape(R.shape)
    costs = np.random.default_rng(seed).integers(0, 3, R.shape)
    R[:-2] += {"most": success, "least": -success, "cost": -costs}[question][:-2]
    assert_solved(P, R, gamma)


def test_an_acyclic_model_takes_one_backup_an_action():
    P, R = protocol(0, 5000, back=0)
    R[:-2] += np.random.default_rng(0).normal(size=(4998, 3))
    assert assert_solved(P, R, 1).backups == np.isfinite(R[:-2]).sum()


def test_of_two_free_ways_through_an_acyclic_model_the_shorter_is_taken():
    def step(state, action):
        after = state + action
        return [(1.0, after, float(after == 60), after == 60)]

    mdp = MDP.from_function(step, 0, lambda state: [1, 2, 3][: 60 - state], gamma=1)
    assert planners.route(mdp) == list(range(0, 61, 3))


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([1, 0.9]), st.sampled_from([0, 6]))
def test_roads(seed, gamma, decades):
    rng, n = np.random.default_rng(seed), 300
    targets = np.clip(np.arange(n)[:, None] + rng.integers(-9, 9, (n, 3)), 0, n - 1)
    targets[:, 1:] = np.where(targets[:, 1:] == targets[:, :1], np.arange(n)[:, None], targets[:, 1:])
    targets[:, 2] = np.where(targets[:, 2] == targets[:, 1], np.arange(n), targets[:, 2])
    costs = 10 ** rng.uniform(0, decades, (n, 3))
    targets[0], costs[0] = 0, 0
    P = matrix(targets[..., None], 1.0, n)
    if gamma < 1:
        assert_solved(P, -costs, gamma)
        return
    solution = planners.solve(MDP.from_arrays(P, -costs, gamma=1))
    roads = sparse.csr_array((costs.ravel(), (targets.ravel(), np.repeat(np.arange(n), 3))), (n, n))
    lengths = bellman_ford(roads, indices=0)
    assert -solution.values == approx(lengths, rel=1e-13)
    chosen = np.arange(n), solution.policy
    assert costs[chosen] + lengths[targets[chosen]] == approx(lengths, rel=1e-13)


def cube(side):
    moves = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    reached = np.indices((side,) * 3).reshape(3, -1, 1) + moves.T[:, None]
    targets = np.ravel_multi_index(tuple(reached), (side,) * 3, mode="clip")
    return matrix(targets[:, None], np.choose(1 + moves @ moves.T, [0, 0.05, 0.8]), side**3)


@pytest.mark.parametrize("paying", [1, 100, 729])
def test_a_cube_without_an_end(paying):
    R = np.zeros((729, 6))
    R[:paying] = np.random.default_rng(paying).normal(size=(paying, 6))
    assert assert_solved(cube(9), R, 0.97).backups < 250 * R.size


def test_inventory():
    n, demand, order = 300, np.arange(15), np.arange(12)
    held = np.minimum(np.arange(n)[:, None] + order, n - 1)
    sold, chances = np.minimum(held[..., None], demand), np.random.default_rng(0).dirichlet(np.ones(15))
    R = 5 * sold @ chances - 2 * order - 8 * (order > 0) - 0.05 * held
    assert assert_solved(matrix(held[..., None] - sold, chances, n), R, 0.95).backups < 15 * R.size


def test_evaluating_on_a_cube_keeps_the_digits_of_tiny_values():
    side, gamma = 18, 0.5
    P, R = cube(side), np.zeros((side**3, 6))
    R[100] = 1
    policy = np.random.default_rng(0).integers(6, size=len(R))
    mdp, expected = MDP.from_arrays(P, R, gamma=gamma, initial=100), swept(P, R, gamma, policy)
    assert expected[expected > 0].min() < 1e-25
    np.testing.assert_allclose(planners.evaluate(mdp, policy), expected, rtol=1e-9)
    back = sparse.csr_array(P[np.arange(len(R)) * 6 + policy].T)
    visits = swept(back, mdp.initial[:, None], gamma)
    np.testing.assert_allclose(planners.occupancy(mdp, policy).sum(axis=1), visits, rtol=1e-9)


def test_a_queue_whose_cheapest_policy_all_but_never_empties():
    n, service = 400, np.linspace(0.02, 0.7, 50)
    targets = np.clip(np.arange(n)[:, None, None] + np.array([1, -1, 0]), 0, n - 1)
    targets[0] = 0
    P = matrix(targets, np.c_[np.full(50, 0.25), service, 0.75 - service], n)
    assert_solved(P, -(1 + service**2) * (np.arange(n) > 0)[:, None], 1)


def test_a_way_out_too_rare_for_float64_is_not_overlooked():
    table = {0: {0: [(1e-310, 1, -1, True), (1, 0, 0, False)], 1: [(1, 1, -2, True)]}}
    with pytest.raises((planners.ConvergenceError, ValueError)):
        planners.solve(MDP.from_table(table, gamma=1))


@settings(max_examples=40)
@given(SEEDS)
def test_certain_moves_take_a_shortest_way_whether_or_not_it_touches_cycles(seed):
    n, rng = 40, np.random.default_rng(seed)
    targets = np.clip(np.arange(n)[:, None] + np.c_[rng.integers(1, 4, n), rng.integers(-3, 6, n)], 0, n - 1)
    targets[-1] = n - 1
    R = (targets == n - 1) * (np.arange(n) < n - 1)[:, None]
    mdp = MDP.from_arrays(matrix(targets[..., None], 1.0, n), R, gamma=1, initial=0)
    moves = sparse.csr_array((np.ones(2 * n), (np.repeat(np.arange(n), 2), targets.ravel())), (n, n))
    assert (
        len(planners.route(mdp, planners.solve(mdp))) - 1
        == bellman_ford(moves, indices=0, unweighted=True)[-1]
    )
