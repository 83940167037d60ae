"""Exact evaluation and policy iteration as a SciPy user would write them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

Policy: TypeAlias = NDArray[Any]  # (S,) actions or (S, A) probabilities

LAST_CHANGE = 1e-13
_ROUNDING = 1e-12


class SparseModel:
    """A model as `P`, `(S*A, S)`, and `R`, `(S, A)`."""

    def __init__(self, mdp: MDP) -> None:
        self.P, self.R = mdp.to_arrays(sparse=True)
        self.gamma, self.initial, self.live = mdp.gamma, mdp.initial, mdp.live
        self.states = np.arange(mdp.n_states)

    def evaluate(self, policy: Policy) -> Floats:
        """Solve (I - gamma P_pi) V = R_pi."""
        return np.asarray(spsolve(self._system(policy), self._rewards(policy)))

    def sweep(self, policy: Policy) -> Floats:
        """Repeat V = R_pi + gamma P_pi V from 0, until no value changes by more than `LAST_CHANGE`."""
        rewards, discounted = self._rewards(policy), self.gamma * self._chain(policy)
        values, change = np.zeros(len(rewards)), np.inf
        while change > LAST_CHANGE:
            swept = rewards + discounted @ values
            values, change = swept, np.abs(swept - values).max()
        return values

    def occupancy(self, policy: Policy) -> Floats:
        """Solve d (I - gamma P_pi) = initial, and split each live state's visits among its actions."""
        visits = self.live * np.asarray(spsolve(self._system(policy).T, self.initial))
        shares = np.eye(self.R.shape[1])[policy] if policy.ndim == 1 else policy
        return np.asarray(visits[:, None] * shares)

    def policy_iteration(self) -> Floats:
        """From action 0 everywhere, switching only on an improvement beyond rounding."""
        policy = np.zeros(len(self.states), int)
        while True:
            values = self.evaluate(policy)
            q = self.R + self.gamma * (self.P @ values).reshape(self.R.shape)
            improves = q.max(axis=1) - q[self.states, policy] > _ROUNDING * np.abs(values).max()
            if not improves.any():
                return values
            policy = np.where(improves, q.argmax(axis=1), policy)

    def _rewards(self, policy: Policy) -> Floats:
        return np.asarray(self.R[self.states, policy] if policy.ndim == 1 else (policy * self.R).sum(axis=1))

    def _chain(self, policy: Policy) -> csr_array:
        first_rows = np.arange(0, self.R.size + 1, self.R.shape[1])
        if policy.ndim == 1:
            return self.P[first_rows[:-1] + policy]
        return csr_array((policy.ravel(), np.arange(self.R.size), first_rows)) @ self.P

    def _system(self, policy: Policy) -> csr_array:
        return eye_array(len(self.states), format="csr") - self.gamma * self._chain(policy)
