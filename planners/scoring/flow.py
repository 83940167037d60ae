"""Following a model forwards: where an episode can get to, and with what probability."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model import MDP, Outcomes
from gridmdp_envs.model.arrays import Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.scoring.cache import per_model

_SMALLEST = 1e-250  # subnormal numbers are slow, and rounding can keep them from ever reaching 0
_MOVES_PER_CALL = 20_000_000


class _Moves(NamedTuple):
    """Outcomes that go on, in compressed rows. Unsigned, which spares each access a test for negatives."""

    offsets: NDArray[np.uint64]
    probability: Floats
    next_state: NDArray[np.uint32]


def follow(
    mdp: MDP, table: Floats, start: Floats, steps: int, gamma: float, negligible: float = _SMALLEST
) -> tuple[Floats, Floats]:
    """Follow the probabilities `table` for `steps` steps from the `(S,)` weights `start`.

    Returns the `(S, A)` visits and the `(S,)` mass still in play, both discounted by `gamma`. A state
    whose mass is `negligible` is not followed further.
    """
    only_row = frozen(np.zeros((1, mdp.n_states), np.int8))
    counts, mass = _run(_policy_moves(mdp.outcomes, table), only_row, start, steps, gamma, negligible)
    return counts * table, mass


def follow_plan(mdp: MDP, plan: Ints, start: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Like `follow`, taking the actions `plan[t]` at step `t`."""
    offsets, probability, next_state, _, terminated = mdp.outcomes
    moves = _Moves(offsets.astype(np.uint64), probability * ~terminated, next_state.astype(np.uint32))
    return _run(moves, plan, start, len(plan), gamma, _SMALLEST)


def _run(
    moves: _Moves, plan: Ints, start: Floats, steps: int, gamma: float, negligible: float
) -> tuple[Floats, Floats]:
    step, mass, visits = 0, start.copy(), np.zeros(len(moves.offsets) - 1)
    while step < steps:
        step = _advance(moves, plan, gamma, negligible, step, steps, mass, visits)
    return visits.reshape(len(start), -1), mass


def products(weights: Floats, amounts: Floats) -> Floats:
    """`weights * amounts`, where nothing times an infinite amount, and the reverse, is 0."""
    matters = (weights != 0) & (amounts != 0)
    product: Floats = np.multiply(weights, amounts, out=np.zeros(weights.shape), where=matters)
    return product


def total(weights: Floats, amounts: Floats) -> float:
    """The sum of `products`; NaN if both infinities are among them."""
    with np.errstate(invalid="ignore"):
        return float(products(weights, amounts).sum())


@kernel
def _policy_moves(outcomes: Outcomes, table: Floats) -> _Moves:
    """One row a state, with one entry for each state that the policy can move on to."""
    offsets, probability, next_state, _, terminated = outcomes
    n_states, n_actions = table.shape
    starts, entry_of = np.zeros(n_states + 1, np.uint64), np.zeros(n_states, np.int64)
    merged, targets, size = np.empty(len(probability)), np.empty(len(probability), np.uint32), 0
    for state in range(n_states):
        first = size
        for action in range(n_actions):
            if table[state, action] == 0:
                continue
            for k in range(offsets[state * n_actions + action], offsets[state * n_actions + action + 1]):
                if terminated[k]:
                    continue
                target = next_state[k]
                if not (first <= entry_of[target] < size and targets[entry_of[target]] == target):
                    entry_of[target], merged[size], targets[size] = size, 0.0, target
                    size += 1
                merged[entry_of[target]] += table[state, action] * probability[k]
        starts[state + 1] = size
    return _Moves(starts, merged[:size], targets[:size])


@kernel
def _advance(
    moves: _Moves,
    plan: Ints,
    gamma: float,
    negligible: float,
    step: int,
    steps: int,
    mass: Floats,
    visits: Floats,
) -> int:
    """Move `mass` on and add to `visits`, in place, for a fraction of a second. Returns the next step.

    Only states that hold mass are touched. At step t a state takes its row number `plan[t, state]`.
    """
    offsets, probability, next_state = moves
    n_states = len(mass)
    rows_each = len(visits) // n_states
    rows, leaving = np.empty(n_states, np.uint64), np.empty(n_states)
    reached, is_reached = np.empty(n_states, np.uint32), np.zeros(n_states, np.uint8)
    for state in range(n_states):
        reached[state] = state
    n_reached, work = n_states, 0
    while step < steps and n_reached and work < _MOVES_PER_CALL:
        n_rows, chosen = 0, plan[min(step, len(plan) - 1)]
        for state in reached[:n_reached]:
            if mass[state] > negligible:
                rows[n_rows], leaving[n_rows] = state * rows_each + chosen[state], gamma * mass[state]
                visits[rows[n_rows]] += mass[state]
                n_rows += 1
            mass[state], is_reached[state] = 0, 0
        n_reached = 0
        for i in range(n_rows):
            begin, end = offsets[rows[i]], offsets[rows[i] + np.uint64(1)]
            for k in range(begin, end):
                target = next_state[k]
                mass[target] += leaving[i] * probability[k]
                if not is_reached[target]:
                    reached[n_reached], is_reached[target] = target, 1
                    n_reached += 1
            work += 1 + int(end - begin)
        step += 1
    return step if n_reached else steps


@per_model
def fewest_steps(mdp: MDP) -> Floats:
    """`(S,)`, the fewest steps after which an episode can be in play in each state; `inf` if never."""
    return frozen(_breadth_first(mdp.outcomes, mdp.n_actions, mdp.initial))


@kernel
def _breadth_first(outcomes: Outcomes, n_actions: int, initial: Floats) -> Floats:
    offsets, _, next_state, _, terminated = outcomes
    steps, queue = np.empty(len(initial)), np.empty(len(initial), np.int32)
    head = tail = 0
    for state in range(len(initial)):
        steps[state] = np.inf
        if initial[state] > 0:
            steps[state], queue[tail] = 0, state
            tail += 1
    while head < tail:
        state = queue[head]
        head += 1
        for k in range(offsets[state * n_actions], offsets[(state + 1) * n_actions]):
            if not terminated[k] and steps[next_state[k]] == np.inf:
                steps[next_state[k]], queue[tail] = steps[state] + 1, next_state[k]
                tail += 1
    return steps
