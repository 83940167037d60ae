"""The best average reward per step."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import advantages, start_value
from planners.solvers.core.gain import best_gain
from planners.solvers.core.graph import Graph
from planners.solvers.core.proof import DEFAULT_ACCURACY, Judge
from planners.solvers.core.quotient import merge
from planners.solvers.core.reduction import Reduction
from planners.solvers.problem import Problem, as_mdp
from planners.solvers.results import AverageSolution, ConvergenceError
from planners.solvers.solve import solve


def solve_average(problem: Problem, *, gamma: float | None = None) -> AverageSolution:
    """The best reward per step in the long run, from each state, by multichain policy iteration.

        g = max_a P g,    g + h = max R + P h  over the actions that attain the first

    An episode that has ended earns 0 from then on. The discount plays no part, so `gamma` is
    ignored. The gain is proven to 1e-8 of the largest reward. Puterman (1994), section 9.2.
    """
    mdp = as_mdp(problem, 1.0)
    graph = Graph(Model.of(mdp))
    first_rows = graph.model.first_row[:-1]
    start = first_rows + _far_sighted(mdp)
    gain, _, bias, policy, iterations = best_gain(graph.model, graph.available, start)
    bound = _error_bound(mdp, graph, gain, bias)
    solution = AverageSolution(
        gain, bias, policy - first_rows, start_value(mdp.initial, gain), bound, iterations
    )
    if not bound <= DEFAULT_ACCURACY * mdp.extent.largest_reward:
        raise ConvergenceError(f"float64 can prove the gain of this model only to {bound:.2g}", solution)
    return solution


def _far_sighted(mdp: MDP) -> Ints:
    """Actions that are optimal at a weak discount: as a rule, near the answer."""
    try:
        return solve(mdp, gamma=1 - 0.01 / min(mdp.n_states, 1000)).policy
    except ConvergenceError as error:  # a first guess needs no proof
        guess: Ints = error.solution.policy
        return guess


def _error_bound(mdp: MDP, graph: Graph, gain: Floats, bias: Floats) -> float:
    """Bound the optimal gain without trusting the policy.

    In an end component it lies between the least and the most of T h - h, for any h (Odoni 1969).
    From anywhere else it is the best mean of those gains that a policy can reach, a total reward.
    """
    model, unpaid = graph.model, graph.model._replace(reward=np.zeros(len(graph.model.reward)))
    component, inside = graph.end_components(graph.available)
    surplus, error = advantages(model, bias, True)
    states = graph.having(inside)
    bound = 0.0
    for side in (1, -1):
        best = model.per_state(np.maximum, np.where(inside, surplus + side * error, -np.inf))
        extreme = np.full(len(gain), -np.inf)
        np.maximum.at(extreme, component[states], side * best[states])
        choice = merge(unpaid, component, graph.available & ~inside, side * extreme)
        judge = Judge(Reduction(mdp, choice.model), None)
        proof, _ = judge.optimise(choice.model.first_row[1:] - 1)  # staying, where that is possible
        bound = max(bound, float(np.abs(gain - proof.values[choice.node]).max()) + proof.bound)
    return bound * (1 + 4 * EPS)
