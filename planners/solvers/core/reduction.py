"""From an MDP to a model on which Bellman's equation has one solution, and back.

Below gamma 1 that is the MDP itself. At gamma 1 two things go. States of infinite value are found
by graph search and dropped. Each *free* end component, in which a policy can move about at no net
cost, becomes one state. In what is left a policy can always end, and one that does not loses
without limit: a stochastic shortest path problem (Bertsekas and Tsitsiklis 1991).
"""

from functools import cached_property

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.backups import best_rows
from planners.kernels.model import Model
from planners.solvers.core.chain import Chain
from planners.solvers.core.end_components import EndComponents, classify_components, whole_sets
from planners.solvers.core.graph import Graph
from planners.solvers.core.quotient import merge


class Reduction:
    """The reduction that changes nothing.

    Attributes:
        original: The MDP, as kernels see it.
        model: The model to solve.
        error: What going back and forth adds to a bound.
        finite: Whether every state's optimal value is.
    """

    def __init__(self, mdp: MDP, model: Model | None = None) -> None:
        self.mdp = mdp
        self.original = Model.of(mdp)
        self.model = self.original if model is None else model
        self.error, self.finite = 0.0, True

    @cached_property
    def graph(self) -> Graph:
        """Searches over `original`."""
        return Graph(self.original)

    @cached_property
    def node(self) -> Ints:
        """The state of `model` that stands for each of the MDP's."""
        return np.arange(self.mdp.n_states)

    def reduce_values(self, values: Floats) -> Floats:
        """Values of the MDP as values of `model`."""
        return values

    def reduce_policy(self, rows: Ints) -> Ints:
        """A policy of the MDP as one of `model`."""
        return rows

    def restore_values(self, values: Floats) -> Floats:
        """Values of `model` as values of the MDP."""
        return values

    def restore_policy(self, rows: Ints) -> Ints:
        """A policy of `model` as one of the MDP that earns as much."""
        return rows

    def check_optimum(self, rows: Ints) -> None:
        """Raise if the optimal policy `rows` of `model` stands for none of the MDP."""

    def shortfall(self, values: Floats, actions: Ints) -> float:
        """How far a restored policy falls short of restored values, where the proof does not cover that."""
        return 0.0


def reduced(mdp: MDP) -> Reduction:
    """The reduction that `mdp` needs."""
    return Reduction(mdp) if mdp.gamma < 1 else _Undiscounted(mdp)


class _Undiscounted(Reduction):
    def __init__(self, mdp: MDP) -> None:
        super().__init__(mdp)
        model, graph = self.original, self.graph
        self._fixed_rows = best_rows(model, graph.available + graph.ending)  # where nothing is left to solve

        components = classify_components(graph)
        safe = graph.safe_rows(components.growing | graph.having(components.free))
        self._infinite: Floats = self._infinite_values(components, safe)
        self._finite: Bools = self._infinite == 0
        self._free = components.free & self._finite[graph.state_of]
        merged = graph.having(self._free)
        self._potential: Floats = np.where(merged, components.potential, 0.0)
        self.error, self.finite = components.doubt, bool(self._finite.all())

        self._origin: Ints = np.arange(len(model.R))
        self._resting = self._restless = np.zeros(mdp.n_states, bool)
        if not merged.any() and self._finite.all():
            return
        keep = safe & ~self._free & self._finite[graph.state_of]
        label = np.where(self._finite, components.label, mdp.n_states)  # all the infinite become one, worth 0
        shaped = model._replace(reward=self._shaped_rewards())
        self.model, self.node, self._origin = merge(shaped, label, keep, self._staying_rewards(label, merged))

    def _infinite_values(self, components: EndComponents, safe: Bools) -> Floats:
        """Each state's value if that is infinite, and otherwise 0. Fixes the rows of the infinite."""
        graph = self.graph
        plus_infinite, minus_infinite = graph.reaching(safe, components.growing), ~graph.having(safe)
        gambles = (
            graph.having(graph.entering(plus_infinite)) & ~plus_infinite
            if plus_infinite.any()
            else plus_infinite
        )
        if gambles.any():
            raise self._no_limit(gambles, "its chance of endless gain comes with one of endless loss")
        self._fixed_rows[components.growing] = components.policy[components.growing]
        graph.steer(self._fixed_rows, safe, components.growing)
        if minus_infinite.any():  # any action is as bad as another, but a way out is the natural one
            graph.steer(self._fixed_rows, graph.available & minus_infinite[graph.state_of], ~minus_infinite)
        return np.where(plus_infinite, np.inf, np.where(minus_infinite, -np.inf, 0.0))

    def _staying_rewards(self, label: Ints, merged: Bools) -> Floats:
        """By label, the most that staying in a free component can bring: the fall to its lowest potential.

        A policy can keep that only by coming to rest there, on rows that pay nothing. Otherwise its
        total swings forever, and leaving is preferred if it brings as much.
        """
        graph = self.graph
        stay = np.append(np.full(len(label), -np.inf), 0.0)
        np.maximum.at(stay, label[merged], -self._potential[merged])
        still = self._free
        if self._potential.any():
            lowest = -self._potential >= stay[label] - self.error
            still = graph.end_components(self._free & (graph.rewards == 0) & lowest[graph.state_of])[1]
        self._resting = graph.having(still)
        self._fixed_rows[self._resting] = best_rows(self.original, still.astype(float))[self._resting]
        self._restless = merged & ~whole_sets(label, self._resting)
        stay[label[self._restless]] -= self.error / 2
        return stay

    def _shaped_rewards(self) -> Floats:
        model, potential = self.original, self._potential
        if not potential.any():
            return model.reward
        here = np.repeat(potential, np.diff(model.offsets[model.first_row]))
        return model.reward + np.where(model.terminated, 0.0, potential[model.next_state]) - here

    def _no_limit(self, states: Bools, why: str) -> ValueError:
        return ValueError(
            f"at gamma 1 the total reward from {self.mdp.state_name(int(states.argmax()))} has no limit:"
            f" {why}. Use a gamma below 1, backward_induction or solve_average"
        )

    def _staying(self, rows: Ints) -> Bools:
        return (self._origin[rows] < 0)[self.node] & self._finite

    def reduce_values(self, values: Floats) -> Floats:
        merged = np.full(len(self.model.live), -np.inf)
        np.maximum.at(merged, self.node, np.where(self._finite, values - self._potential, 0.0))
        return merged

    def reduce_policy(self, rows: Ints) -> Ints:
        chosen = np.isin(self._origin, rows) + (self.model.R > -np.inf).astype(float)
        return best_rows(self.model, chosen)

    def restore_values(self, values: Floats) -> Floats:
        return values[self.node] + self._potential + self._infinite

    def restore_policy(self, rows: Ints) -> Ints:
        graph, policy = self.graph, self._fixed_rows.copy()
        exits = self._origin[rows][self._origin[rows] >= 0]
        policy[graph.state_of[exits]] = exits
        if self._free.any():  # the other states of a merged one make their way to its exit, or come to rest
            targets = self._resting & self._staying(rows)
            targets[graph.state_of[exits]] = True
            graph.steer(policy, self._free, targets)
        return policy

    def check_optimum(self, rows: Ints) -> None:
        swinging = self._staying(rows) & self._restless
        if swinging.any():
            raise self._no_limit(swinging, "it does best in a cycle whose gains and losses cancel")

    def shortfall(self, values: Floats, actions: Ints) -> float:
        if not self.error:  # every free row is free for certain
            return 0.0
        rows = self.original.first_row[:-1] + actions
        earned = Chain.of(self.original, rows[self._finite]).total(
            np.where(self._finite, self.original.R[rows], 0)
        )
        return float((values - earned).max(initial=0.0, where=self._finite))
