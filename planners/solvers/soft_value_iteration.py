"""Soft value iteration: the optimum when each step also pays for the entropy of the policy.

    T V(s) = temperature * log sum_a exp(Q(s, a) / temperature),    Q = R + gamma P V

T is a contraction by gamma, so any V is within max |T V - V| / (1 - gamma) of its fixed point. That is the
bound, with the residual's own rounding added. In place of plain sweeps of T, each round adds the total of
the residual under the softmax policy. This is Newton's method, or soft policy iteration, and it needs
only a few rounds of exponentials, from any start. The total comes from linear sweeps while those settle
quickly, and from an exact evaluation after that.
"""

from math import log
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import number, whole_number
from planners.kernels.graphs import Edges, chain_edges
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import EPS, Model, span
from planners.kernels.residuals import advantages, start_value
from planners.solvers.core.chain import Chain
from planners.solvers.problem import Problem, as_mdp, check_epsilon, check_no_overflow
from planners.solvers.results import ConvergenceError, SoftSolution

_ACCURACY = 1e-8
_ROUGHEST, _FINEST = 0.03, 1e-3  # the share of its residual that a round of sweeps may leave
_MOST_SWEEPS = 50  # a round that needs more is quicker by an exact evaluation


class _Moves(NamedTuple):
    """The states that move, and their edges in compressed rows, padded to fours with edges of weight 0."""

    states: Ints
    offsets: Ints
    target: Ints
    weight: Floats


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
        problem: An environment, wrapped or not, or an `MDP`.
        temperature: The reward for one nat of entropy, above 0.
        epsilon: The most that a value may be off. By default 1e-8 times the lesser of 1 and the
            temperature, or as near as float64 gets.
        gamma: A discount in place of the problem's own. It must be below 1.
        max_iterations: The most rounds of policy improvement. A dozen is usual.

    Raises:
        ValueError: If gamma is 1, or if the values overflow float64.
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
    model, policy, sweeps_pay = Model.of(mdp), np.empty(mdp.R.size), True
    target = (epsilon or _ACCURACY * min(1.0, temperature)) * (1 - mdp.gamma) / 2
    values = _first_guess(model, temperature * log(mdp.n_actions))
    for iterations in range(max_iterations + 1):
        advantage, error = advantages(model, values, True)
        residual, rounding = _soft_maximum(model, advantage, error, temperature, policy)
        check_no_overflow(residual + rounding)
        unsettled = np.abs(residual) > np.maximum(target, 2 * rounding + 2 * EPS * np.abs(values))
        if (is_settled := not unsettled.any()) or iterations == max_iterations:
            break
        share = np.where(policy > EPS, policy, 0.0)  # the rest would fill the chain with subnormal numbers
        # A residual that is small beside the temperature hardly moves the policy, so it is worth more digits.
        largest = float(np.abs(residual[unsettled]).max())
        enough = max(target / 2, largest * min(_ROUGHEST, max(largest / temperature, _FINEST)))
        step = _swept_total(chain_edges(model, share), residual, enough) if sweeps_pay else None
        sweeps_pay = step is not None
        values = values + (Chain(model, share).total(residual) if step is None else step)

    bound = float((np.abs(residual) + rounding).max()) / (1 - mdp.gamma) * (1 + 4 * EPS)
    q, start = values[:, None] + advantage.reshape(mdp.R.shape), start_value(mdp.initial, values)
    solution = SoftSolution(values, q, policy.reshape(q.shape), temperature, start, bound, iterations)
    solution = solution.named_after(mdp)
    if not (is_settled if epsilon is None else bound <= epsilon):
        cause = "float64 allows no better" if is_settled else f"max_iterations={max_iterations} is too few"
        raise ConvergenceError(f"the soft values are proven only to {bound:.2g}: {cause}", solution)
    return solution


@kernel
def _first_guess(model: Model, bonus: float) -> Floats:
    """Four plain sweeps, to and fro, in which each step earns the full `bonus`. They spare two rounds."""
    n = len(model.live)
    values = np.empty(n)
    for state in range(n):
        values[state] = bonus / (1 - model.gamma) if model.live[state] else 0.0
    for sweep in range(4):
        for i in range(n):
            state, best = n - 1 - i if sweep % 2 else i, -np.inf
            if model.live[state]:
                for row in span(model.first_row, state):
                    future = 0.0
                    for k in span(model.offsets, row):
                        ahead = model.probability[k] * values[model.next_state[k]]
                        future += 0.0 if model.terminated[k] else ahead
                    best = max(best, model.R[row] + model.gamma * future)
                values[state] = best + bonus
    return values


def _swept_total(edges: Edges, rewards: Floats, enough: float) -> Floats | None:
    """The chain's totals of `rewards`, to a change of `enough`; `None` if sweeps would take too long."""
    totals, moves = _without_self_loops(edges, rewards)
    paid, change = totals.copy(), np.inf
    for left in reversed(range(_MOST_SWEEPS)):
        before, change = change, _sweep_both_ways(moves, paid, totals)
        if change <= enough:
            return totals
        if left < _MOST_SWEEPS - 3 and change * min(1.0, change / before) ** left > enough:
            break
    return None


@kernel
def _without_self_loops(edges: Edges, rewards: Floats) -> tuple[Floats, _Moves]:
    """The rewards and the moves of steps that last until the state is left."""
    n, room = len(rewards), len(edges.target) + 3 * len(rewards)
    paid, states, offsets = np.empty(n), np.empty(n, np.uint32), np.zeros(n + 1, np.int64)
    target, weight, count, used = np.empty(room, np.uint32), np.empty(room), 0, 0
    for state in range(n):
        leaving, moves = edges.leak[state], span(edges.offsets, state)
        for k in moves:
            leaving += edges.weight[k]
        steps = 1 / leaving
        for k in moves:
            target[np.uint64(used)], weight[np.uint64(used)] = edges.target[k], edges.weight[k] * steps
            used += 1
        while used % 4:
            target[np.uint64(used)], weight[np.uint64(used)] = state, 0.0
            used += 1
        paid[state], states[count], offsets[count + 1] = rewards[state] * steps, state, used
        count += len(moves) > 0
    return paid, _Moves(states[:count], offsets, target, weight)


@inlined
def _four_moves(moves: _Moves, totals: Floats, k: np.uint32) -> float:
    _, _, to, weight = moves
    left = weight[k] * totals[to[k]] + weight[k + 1] * totals[to[k + 1]]
    return float(left + (weight[k + 2] * totals[to[k + 2]] + weight[k + 3] * totals[to[k + 3]]))


@kernel
def _sweep_both_ways(moves: _Moves, rewards: Floats, totals: Floats) -> float:
    """Gauss-Seidel, forwards and then backwards. Returns the largest change on the way back."""
    change, n = 0.0, len(moves.states)
    for first, stride in (0, 1), (n - 1, -1):
        change = 0.0
        for i in range(n):
            at = np.uint32(first + stride * i)
            state, k = moves.states[at], np.uint32(moves.offsets[at])
            total = rewards[state] + _four_moves(moves, totals, k)
            while k + 4 < moves.offsets[at + 1]:
                k = np.uint32(k + 4)
                total += _four_moves(moves, totals, k)
            change, totals[state] = max(change, abs(total - totals[state])), total
    return change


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
            exponent = (advantage[row] - best) / temperature
            policy[row] = 1.0 if exponent == 0 else np.exp(exponent)
            weight += policy[row]
            # The soft maximum moves no more than its arguments, and one this far below moves it by under EPS.
            if advantage[row] + error[row] >= floor - 40 * temperature:
                inherited = max(inherited, error[row])
        for row in rows:
            policy[row] *= 1 / weight
        if model.live[state]:
            bonus = temperature * np.log(weight)
            residual[state] = best + bonus
            rounding[state] = inherited + EPS * ((3 * len(rows) + 4) * temperature + 4 * bonus + abs(best))
    return residual, rounding
