"""The best average reward per step."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.compensated import precise_advantages
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import advantages, start_value
from planners.kernels.scales import smallest_nonzero
from planners.solvers.core.chain import Chain
from planners.solvers.core.gain import ZERO_GAIN, best_gain
from planners.solvers.core.graph import Graph
from planners.solvers.core.linear import check_steps
from planners.solvers.core.local import LOCAL_ACCURACY, locally_optimal, unsigned
from planners.solvers.core.proof import DEFAULT_ACCURACY, Judge
from planners.solvers.core.quotient import merge
from planners.solvers.core.reduction import Reduction
from planners.solvers.problem import Problem, as_mdp
from planners.solvers.results import AverageSolution, ConvergenceError
from planners.solvers.solve import solve

_MOST_RESTARTS = 20


def solve_average(problem: Problem, *, gamma: float | None = None) -> AverageSolution:
    """The best reward per step in the long run, from each state, by multichain policy iteration.

        g = max_a P g,    g + h = max R + P h  over the actions that attain the first

    An episode that has ended earns 0 from then on. The discount plays no part, so `gamma` is ignored.
    The gain is that of the policy returned. No other beats it by 1e-8 of the largest reward, nor in any
    state by 1e-6 of the rewards that make up its own gain. Puterman (1994), section 9.2.
    """
    mdp = as_mdp(problem, 1.0)
    graph = Graph(model := Model.of(mdp))
    first_rows, sizes, state_of = model.first_row[:-1], unsigned(model).R, graph.state_of
    component, inside = graph.end_components(graph.available)
    start: Ints = first_rows + _far_sighted(mdp)
    iterations = 0
    for _ in range(_MOST_RESTARTS):
        gain, _, bias, policy, count = best_gain(model, graph.available, start)
        check_steps(bias)
        iterations, turnover = iterations + count, Chain.of(model, policy).gain(sizes[policy])
        scale = np.maximum(turnover, min(smallest_nonzero(model.reward), mdp.extent.largest_reward))
        # In an end component no gain is above the largest R + P h - h, whatever h is (Odoni 1969).
        level, surplus = gain[state_of] + ZERO_GAIN * sizes, np.add(*advantages(model, bias, True))
        if (surplus <= level + DEFAULT_ACCURACY / 2 * scale[state_of])[inside].all():
            break
        fee = level - ZERO_GAIN / 2 * sizes + DEFAULT_ACCURACY / 16 * scale[state_of]
        start, surplus = _challenge(model, inside, policy, fee)
        if (start == policy).all():
            break
    reachable, bound = _best_mean(mdp, graph, component, inside, gain)
    bound += float((surplus - gain[state_of])[inside].max(initial=0) + ZERO_GAIN * turnover.max())
    solution = AverageSolution(
        gain, bias, policy - first_rows, start_value(mdp.initial, gain), bound, iterations
    ).named_after(mdp)
    if not (
        bound <= DEFAULT_ACCURACY * mdp.extent.largest_reward
        and (surplus <= level + LOCAL_ACCURACY * scale[state_of])[inside].all()
        and (reachable <= gain + LOCAL_ACCURACY * scale).all()
    ):
        raise ConvergenceError(f"float64 can prove the gain of this model only to {bound:.2g}", solution)
    return solution


def _far_sighted(mdp: MDP) -> Ints:
    """Actions that are optimal at a weak discount: as a rule, near the answer."""
    try:
        return solve(mdp, gamma=1 - 0.01 / min(mdp.n_states, 1000)).policy
    except ConvergenceError as error:  # a first guess needs no proof
        guess: Ints = error.solution.policy
        return guess


def _challenge(model: Model, inside: Bools, policy: Ints, fee: Floats) -> tuple[Ints, Floats]:
    """Solve the problem in which each row costs a `fee`, just over the gain, and a policy may stop at will.

    Its values h leave out the tolls and long waits that swell the bias, so they show what its rounding hides.
    Returns `policy`, changed where another can outearn the fee forever, and each row's R + P h - h at most.
    """
    charged = model._replace(reward=model.reward - np.repeat(fee, np.diff(model.offsets)))
    choice = merge(charged, np.arange(len(policy)), inside, np.zeros(len(policy)))
    found = best_gain(choice.model, choice.model.R > -np.inf, choice.model.first_row[1:] - 1)
    residual = precise_advantages(choice.model, found.bias)[0][found.policy]
    remainder = Chain.of(choice.model, found.policy).total(residual)  # kept apart, for twice the digits
    surplus = np.sum([*precise_advantages(model, found.bias), *advantages(model, remainder, False)], axis=0)
    return np.where(found.gain > 0, choice.origin[found.policy], policy), surplus


def _best_mean(mdp: MDP, graph: Graph, component: Ints, inside: Bools, gain: Floats) -> tuple[Floats, float]:
    """The best mean of the end components' gains that a policy can reach from each state, a total reward.

    Returns it less its rounding, and a bound on how far it lies from `gain`.
    """
    unpaid, most = graph.model._replace(reward=np.zeros(len(graph.model.reward))), np.full(len(gain), -np.inf)
    np.maximum.at(most, component, np.where(graph.having(inside), gain, -np.inf))
    choice = merge(unpaid, component, graph.available & ~inside, most)
    judge = Judge(Reduction(mdp, choice.model), None)
    proof, _ = judge.optimise(choice.model.first_row[1:] - 1)  # staying, where that is possible
    values, _, errors = locally_optimal(choice.model, proof.policy, 0.0)
    bound = (float(np.abs(gain - proof.values[choice.node]).max()) + proof.bound) * (1 + 4 * EPS)
    return (values - errors)[choice.node], bound
