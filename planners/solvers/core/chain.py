"""The Markov chain that a policy makes of a model."""

from functools import cached_property

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.compensated import net_inflow
from planners.kernels.components import Components, strong_components
from planners.kernels.graphs import Edges, chain_edges
from planners.kernels.model import Model
from planners.solvers.core.linear import LinearSystem, check_steps


class Chain:
    """The chain of the policy that takes each row with probability `share`.

    At gamma 1 it may have *recurrent classes*: sets of states that it never leaves. One state of each is
    its *anchor*, where `total` and `visits` stop counting, so that both are always finite.

    Attributes:
        recurrent_class: For each state, the number of its class, or -1.
        anchors: The anchor of each class.
    """

    def __init__(self, model: Model, share: Floats) -> None:
        self._model, self._share = model, share
        self._edges = chain_edges(model, share)
        components = strong_components(self._edges.offsets, self._edges.target)
        self.recurrent_class = (
            _recurrent_classes(self._edges, components) if model.gamma == 1 else np.full(len(model.live), -1)
        )
        self.anchors: Ints = np.empty(0, int)
        if model.gamma == 1 and self.recurrent_class.max() >= 0:
            self._anchor_at_peaks(_settled_mass(self._edges, self.recurrent_class >= 0))
        else:
            self._system = LinearSystem(self._edges, components)

    @classmethod
    def of(cls, model: Model, policy: Ints) -> "Chain":
        """The chain of a deterministic policy."""
        share = np.zeros(len(model.R))
        share[policy] = 1.0
        return cls(model, share)

    def total(self, rewards: Floats) -> Floats:
        """From each state, the expected discounted sum of `rewards`, one per state."""
        return self._system.solve(rewards)

    def visits(self, start: Floats) -> Floats:
        """The expected discounted visits to each state from the distribution `start`."""
        return self._system.solve(start, transposed=True)

    def per_class(self, per_state: Floats | Bools) -> Floats:
        """Add up one number per state over each class."""
        return np.bincount(self.recurrent_class + 1, per_state, len(self.anchors) + 1)[1:].astype(float)

    def class_gains(self, rewards: Floats) -> Floats:
        """Each class's reward per step."""
        return self.per_class(self.stationary * rewards)

    def gain(self, rewards: Floats) -> Floats:
        """From each state, the reward per step in the long run."""
        at_anchors = np.zeros(len(rewards))
        if not len(self.anchors):
            return at_anchors
        gains = self.class_gains(rewards)
        at_anchors[self.anchors] = gains
        return np.where(self.recurrent_class >= 0, gains[self.recurrent_class], self.total(at_anchors))

    def bias(self, rewards: Floats, gain: Floats) -> Floats:
        """From each state, the total by which the rewards exceed their `gain`. It may overflow."""
        surplus = rewards - gain
        surplus[self.anchors] = 0
        relative = self.total(surplus)
        return relative - self.gain(relative) if np.isfinite(relative).all() else relative

    @cached_property
    def stationary(self) -> Floats:
        """The share of its time that a class spends in each state."""
        visits = self._visits_between_anchors()
        if not visits.max() <= 1e3:  # sums between rare returns to an anchor would be large, and cancel
            self._anchor_at_peaks(visits)
            visits = self._visits_between_anchors()
        check_steps(visits)
        shares: Floats = visits / np.append(self.per_class(visits), 1.0)[self.recurrent_class]
        return shares

    def _visits_between_anchors(self) -> Floats:
        leaving = np.zeros(len(self.recurrent_class))
        leaving[self.anchors] = 1.0
        arriving = net_inflow(self._edges, leaving, np.zeros(len(leaving))).clip(0)
        visits = self.visits(arriving)
        visits[self.anchors] = 1.0
        return visits

    def _anchor_at_peaks(self, mass: Floats) -> None:
        recurrent = np.flatnonzero(self.recurrent_class >= 0)
        ranked = recurrent[np.argsort(-mass[recurrent], kind="stable")]
        self.anchors = ranked[np.unique(self.recurrent_class[ranked], return_index=True)[1]]
        acts = np.ones(len(mass))
        acts[self.anchors] = 0.0
        self._system = LinearSystem(chain_edges(self._model, self._share * acts[self._model.states()]))


def _recurrent_classes(edges: Edges, components: Components) -> Ints:
    component = components.label
    source = np.repeat(component, np.diff(edges.offsets))
    closed = np.ones(len(components.starts) - 1, bool)
    closed[component[edges.leak > 0]] = False
    closed[source[source != component[edges.target]]] = False
    return np.where(closed, np.cumsum(closed) - 1, -1)[component]


def _settled_mass(edges: Edges, recurrent: Bools) -> Floats:
    """A rough guess at where the classes spend their time: mass piles up where a drift ends."""
    mass = recurrent.astype(float)
    for _ in range(3):
        mass += net_inflow(edges, mass, np.zeros(len(mass))) / 2
    return mass
