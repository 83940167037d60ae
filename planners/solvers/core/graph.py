"""What a model allows for certain, whatever its probabilities are."""

from functools import cached_property

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.backups import best_rows
from planners.kernels.components import strong_components
from planners.kernels.graphs import (
    Arrivals,
    approach,
    arrivals_of,
    avoid_traps,
    chain_edges,
    crossing_rows,
    distances,
)
from planners.kernels.model import Model
from planners.kernels.residuals import row_summary


class Graph:
    """Searches over a model. Each takes the rows that it may use as a mask, `allowed`.

    Attributes:
        available, state_of: For each row, whether it may be taken, and its state.
        ending, rewards: Its chance to end the episode, and its expected reward, cleared of rounding at 0.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.state_of = model, model.states()
        self.available: Bools = model.R > -np.inf
        self.ending, self.rewards = row_summary(model)

    @cached_property
    def _arrivals(self) -> Arrivals:
        return arrivals_of(self.model)

    @cached_property
    def chance_to_move(self) -> Floats:
        """Each row's chance to leave its state."""
        moves = self.model.next_state != np.repeat(self.state_of, np.diff(self.model.offsets))
        return self.model.per_row(np.add, self.model.probability * (moves | self.model.terminated))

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
        return self._turned(policy, self.ending[policy] > 0, self.ending > 0)

    def finite_policy(self, policy: Ints) -> Ints:
        """`policy` where it has a chance to end or come to rest, and elsewhere the way to do so."""
        return self._turned(policy, self.resting(policy) | (self.ending[policy] > 0), self.last_rows)

    def _turned(self, policy: Ints, targets: Bools, last_rows: Bools) -> Ints:
        """`policy` where it can reach a target. Elsewhere it heads for such a state, or for a last row."""
        arrives = self.reaching(self.model.taken(policy), targets)
        if arrives.all():
            return policy
        exits = best_rows(self.model, np.where(last_rows, self.ending, -1.0))
        policy = np.where(arrives, policy, exits)
        self.steer(policy, self.available, arrives | last_rows[exits])
        return policy

    def resting(self, policy: Ints) -> Bools:
        """The states of the recurrent classes in which `policy` is paid nothing."""
        unpaid = self.model.taken(policy) & (self.rewards == 0)
        return self.having(self.end_components(unpaid)[1])

    @cached_property
    def last_rows(self) -> Bools:
        """The rows that can end the episode, or that can be followed forever for nothing."""
        return self.available & (self.ending > 0) | self.end_components(self.rewards == 0)[1]

    def end_components(self, allowed: Bools) -> tuple[Ints, Bools]:
        """The largest sets of states among which a policy can move freely forever (de Alfaro 1997).

        Returns a label for each state, shared within such a set, and the rows that stay inside one.
        """
        model, inside = self.model, allowed & (self.ending == 0)
        component: Ints = np.arange(len(model.live))
        while inside.any():
            avoid_traps(model, self._arrivals, inside, np.zeros(len(component), bool))
            edges = chain_edges(model, inside.astype(float))
            component = strong_components(edges.offsets, edges.target).label
            leaves = crossing_rows(model, inside, component)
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
