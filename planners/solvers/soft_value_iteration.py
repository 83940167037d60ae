"""Soft value iteration: the optimum when each step also pays for the entropy of the policy.

    T V(s) = temperature * log sum_a exp(Q(s, a) / temperature),    Q = R + gamma P V

T is a contraction by gamma, so any V is within max |T V - V| / (1 - gamma) of its fixed point. That is the
bound, with the residual's own rounding added. In place of plain sweeps of T, each round adds the total of
the residual under the softmax policy. This is Newton's method, or soft policy iteration, and it needs
only a few rounds of exponentials (Geist, Scherrer and Pietquin 2019).
"""

import math

import numpy as np

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import number, whole_number
from planners.kernels.graphs import Edges, chain_edges
from planners.kernels.jit import kernel
from planners.kernels.model import EPS, Model, span
from planners.kernels.residuals import advantages, start_value
from planners.solvers.core.chain import Chain
from planners.solvers.problem import Problem, as_mdp, check_epsilon, check_no_overflow
from planners.solvers.results import ConvergenceError, SoftSolution

_ACCURACY = 1e-8
_MOST_SWEEPS = 50  # a round that needs more is quicker by an exact evaluation


def soft_value_iteration(
    problem: Problem,
    temperature: float,
    epsilon: float | None = None,
    *,
    gamma: float | None = None,
    max_iterations: int = 10_000,
) -> SoftSolution:
    """The maximum-entropy values, with a proven bound, and their policy, the softmax of Q / temperature.

        V(s) = temperature * logsumexp(Q(s, .) / temperature)

    Unavailable actions get probability 0, and an episode that has ended earns no more entropy.

    Args:
        temperature: The reward for one nat of entropy, above 0.
        epsilon: The most that a value may be off. By default 1e-8 times the lesser of 1 and the
            temperature, or as near as float64 gets.
        gamma: A discount in place of the problem's own. It must be below 1.

    Raises:
        ConvergenceError: If `epsilon` is not proven; its `solution` has a bound that is still true.
    """
    if (temperature := number("temperature", temperature)) <= 0:
        raise ValueError(f"temperature must be above 0, not {temperature:g}; at 0, use solve")
    check_epsilon(epsilon)
    max_iterations, mdp = whole_number("max_iterations", max_iterations, 0), as_mdp(problem, gamma)
    if mdp.gamma == 1:
        raise ValueError(
            "soft_value_iteration needs a discount, since without one a policy can earn entropy forever:"
            " pass a gamma below 1"
        )
    model, policy = Model.of(mdp), np.empty(mdp.R.size)
    target = (epsilon or _ACCURACY * min(1.0, temperature)) * (1 - mdp.gamma) / 2
    # From values this low T V >= V, and then every round stays below the optimum and gains on it.
    values = np.where(mdp.live, min(0.0, float(mdp.R.max(axis=1).min())) / (1 - mdp.gamma), 0.0)
    for iterations in range(max_iterations + 1):
        advantage, error = advantages(model, values, True)
        residual, rounding = _soft_maximum(model, advantage, error, temperature, policy)
        check_no_overflow(residual + rounding)
        is_settled = (np.abs(residual) <= np.maximum(target, 2 * rounding + 2 * EPS * np.abs(values))).all()
        if is_settled or iterations == max_iterations:
            break
        values = values + _total(model, policy, residual)

    bound = float((np.abs(residual) + rounding).max()) / (1 - mdp.gamma) * (1 + 4 * EPS)
    q, start = values[:, None] + advantage.reshape(mdp.R.shape), start_value(mdp.initial, values)
    solution = SoftSolution(values, q, policy.reshape(q.shape), temperature, start, bound, iterations)
    if not (is_settled if epsilon is None else bound <= epsilon):
        cause = "float64 allows no better" if is_settled else f"max_iterations={max_iterations} is too few"
        raise ConvergenceError(f"the soft values are proven only to {bound:.2g}: {cause}", solution)
    return solution


def _total(model: Model, policy: Floats, rewards: Floats) -> Floats:
    """The expected discounted sum of `rewards` under `policy`; or, if that is quicker, most of it."""
    share = np.where(policy > EPS, policy, 0.0)  # the rest would only fill the chain with subnormal numbers
    sweeps = math.ceil(2 / (1 - model.gamma))
    if sweeps > _MOST_SWEEPS:
        return Chain(model, share).total(rewards)
    edges, totals = chain_edges(model, share), np.zeros(len(rewards))
    for _ in range(0, sweeps, 2):
        _sweep_both_ways(edges, rewards, totals)
    return totals


@kernel
def _sweep_both_ways(edges: Edges, rewards: Floats, totals: Floats) -> None:
    """Gauss-Seidel, forwards and then backwards."""
    for turn in range(2 * len(totals)):
        state = min(turn, 2 * len(totals) - 1 - turn)
        total, leaving = rewards[state], edges.leak[state]
        for k in span(edges.offsets, state):
            total += edges.weight[k] * totals[edges.target[k]]
            leaving += edges.weight[k]
        totals[state] = total * (1 / leaving)


@kernel
def _soft_maximum(
    model: Model, advantage: Floats, error: Floats, temperature: float, policy: Floats
) -> tuple[Floats, Floats]:
    """T V - V from the advantages, and a bound on its error given theirs. Fills in the softmax `policy`."""
    residual, rounding = np.zeros(len(model.live)), np.zeros(len(model.live))
    for state in range(len(model.live)):
        rows, best, floor = span(model.first_row, state), -np.inf, -np.inf
        for row in rows:
            best, floor = max(best, advantage[row]), max(floor, advantage[row] - error[row])
        weight = inherited = 0.0
        for row in rows:
            policy[row] = np.exp((advantage[row] - best) / temperature)
            weight += policy[row]
            # The soft maximum moves no more than its arguments, and one this far below moves it by under EPS.
            if advantage[row] + error[row] >= floor - 40 * temperature:
                inherited = max(inherited, error[row])
        for row in rows:
            policy[row] /= weight
        if model.live[state]:
            bonus = temperature * np.log(weight)
            residual[state] = best + bonus
            rounding[state] = inherited + EPS * ((3 * len(rows) + 4) * temperature + 4 * bonus + abs(best))
    return residual, rounding
