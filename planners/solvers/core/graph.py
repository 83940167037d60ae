"""What a model allows for certain, whatever its probabilities are."""

from functools import cached_property

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.backups import best_rows
from planners.kernels.graphs import (
    Arrivals,
    approach,
    arrivals_of,
    avoid_traps,
    chain_edges,
    distances,
    strong_components,
)
from planners.kernels.model import EPS, Model


class Graph:
    """Searches over a model. Each takes the rows that it may use as a mask, `allowed`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.available: Bools = -np.inf < model.R

    @cached_property
    def state_of(self) -> Ints:
        """The state of each row."""
        return self.model.states()

    @cached_property
    def ending(self) -> Floats:
        """Each row's probability of ending the episode."""
        return self.model.per_row(np.add, self.model.probability * self.model.terminated)

    @cached_property
    def rewards(self) -> Floats:
        """Each row's expected reward, and exactly 0 where its outcomes cancel up to rounding."""
        model = self.model
        size = model.per_row(np.add, model.probability * np.abs(model.reward))
        return np.where(np.abs(model.R) < np.diff(model.offsets) * EPS * size, 0.0, model.R)

    @cached_property
    def _arrivals(self) -> Arrivals:
        return arrivals_of(self.model)

    def having(self, rows: Bools) -> Bools:
        """The states that have one of `rows`."""
        states = np.zeros(len(self.model.live), bool)
        states[self.state_of[rows]] = True
        return states

    def entering(self, states: Bools) -> Bools:
        """The rows that can go on into one of `states`."""
        return self.model.per_row(np.logical_or, states[self.model.next_state] & ~self.model.terminated)

    def reaching(self, allowed: Bools, targets: Bools) -> Bools:
        """The states that have a chance to reach a target."""
        return distances(self._arrivals, allowed, targets) >= 0 if targets.any() else targets

    def steer(self, policy: Ints, allowed: Bools, targets: Bools) -> None:
        """Change `policy` to head for the targets, in every other state that can reach one."""
        if targets.any():
            approach(self.model, allowed, distances(self._arrivals, allowed, targets), policy)

    def ending_policy(self, policy: Ints) -> Ints:
        """`policy` where it has a chance to end the episode, and elsewhere the way to an ending."""
        taken = np.zeros(len(self.available), bool)
        taken[policy] = True
        ends = self.reaching(taken, self.ending[policy] > 0)
        if ends.all():
            return policy
        exits = best_rows(self.model, self.ending)
        policy = np.where(ends, policy, exits)
        self.steer(policy, self.available, ends | (self.ending[exits] > 0))
        return policy

    def end_components(self, allowed: Bools) -> tuple[Ints, Bools]:
        """The largest sets of states among which a policy can move freely forever (de Alfaro 1997).

        Returns a label for each state, shared within such a set, and the rows that stay inside one.
        """
        model, inside = self.model, allowed & (self.ending == 0)
        component: Ints = np.arange(len(model.live))
        while inside.any():
            avoid_traps(model, self._arrivals, inside, np.zeros(len(component), bool))
            component, _ = strong_components(chain_edges(model, inside.astype(float)))
            origin = np.repeat(component, np.diff(model.offsets[model.first_row]))
            leaves = inside & model.per_row(np.logical_or, component[model.next_state] != origin)
            if not leaves.any():
                break
            inside &= ~leaves
        return component, inside

    def safe_rows(self, havens: Bools) -> Bools:
        """The rows after which some policy is certain to end the episode or to reach a haven."""
        safe = self.available.copy()
        while True:
            lost = ~self.reaching(safe, havens | self.having(safe & (self.ending > 0)))[self.state_of]
            if not (safe & lost).any():
                return safe
            safe &= ~lost
            avoid_traps(self.model, self._arrivals, safe, havens)
