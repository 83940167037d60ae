"""Exact evaluation at the sizes between the tiny tests and the large benchmarks."""

import numpy as np
import pytest

import planners
from gridmdp_envs import MDP


@pytest.mark.parametrize("n_states", [50, 100, 150, 200, 300])
def test_random_models_of_middling_size_agree_with_a_dense_solve(n_states):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        P = np.zeros((n_states, 4, n_states))
        for row in P.reshape(-1, n_states):
            row[rng.choice(n_states, 3, replace=False)] = rng.dirichlet(np.ones(3))
        R = rng.random((n_states, 4))
        expected = np.linalg.solve(np.eye(n_states) - 0.9 * P.mean(axis=1), R.mean(axis=1))
        values = planners.evaluate(MDP.from_arrays(P, R, gamma=0.9), np.full(R.shape, 0.25))
        np.testing.assert_allclose(values, expected, rtol=1e-11)
