"""Following a model forwards: where an episode can get to, and with what probability."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints, frozen
from planners.kernels.graphs import Arrivals, chain_edges, distances
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span
from planners.scoring.cache import per_model

SMALLEST = 1e-290  # subnormal numbers are slow, and rounding can keep them from ever reaching 0
_MOVES_PER_CALL = 10_000_000
_FEW_OUTCOMES = 20_000
_COSTLY = 30_000_000  # states times steps
_MOVES_PER_STATE = 60  # which take about a tenth as long as an elimination


class _Moves(NamedTuple):
    """Outcomes that go on, in compressed rows; and apart from those, each row's chance to stay in place."""

    offsets: Ints
    next_state: Ints
    probability: Floats
    staying: Floats


def is_costly(mdp: MDP, steps: int) -> bool:
    """Whether so many steps are too much work to keep the digits of what is far below rounding."""
    return mdp.n_states * steps > _COSTLY


def follow(
    mdp: MDP,
    table: Floats,
    start: Floats,
    steps: int,
    gamma: float,
    times: Floats | None = None,
    lose: float = 0.0,
) -> tuple[Floats, Floats]:
    """Follow the probabilities `table` for `steps` steps from the `(S,)` weights `start`.

    Returns the `(S, A)` visits and the `(S,)` mass still in play, both discounted by `gamma`. To the
    `(S,)` array `times`, each visit adds its weight times the number of its step, counted from 1.
    Each step may drop mass that is thinly spread, up to `lose` in all.
    """
    counts, mass = _run(_moves(mdp, table), _for_following(mdp)[2], start, steps, gamma, times, lose)
    return counts * table, mass


def visits_until_faint(mdp: MDP, table: Floats, start: Floats, lose: float) -> Floats | None:
    """The `(S,)` discounted visits with no limit, but for mass of up to `lose`; `None` if that is slow."""
    steps = int(np.log(lose / 2) / np.log(mdp.gamma or lose)) + 1  # after which the discount leaves less
    moves, plan, each_step = _moves(mdp, table), _for_following(mdp)[2], lose / 2 / steps
    step, mass, visits, work = 0, start.copy(), np.zeros(mdp.n_states), 0
    while work < _MOVES_PER_STATE * mdp.n_states * (1 if mass.sum() > 1e-3 else 8):  # longer near the end
        step = _advance(moves, plan, mdp.gamma, each_step, step, steps, mass, visits, visits[:0])
        work += _MOVES_PER_CALL
        if step == steps:
            return visits
    return None


def one_step(mdp: MDP, table: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """`follow` for one step. On a small model, reading every outcome is quicker than building the chain."""
    if len(mdp.outcomes.probability) > _FEW_OUTCOMES:
        return follow(mdp, table, counts, 1, mdp.gamma)
    visits = counts[:, None] * table
    return visits, moved(mdp, visits)


def moved(mdp: MDP, visits: Floats) -> Floats:
    """`(S,)`, the discounted mass that the `(S, A)` `visits` leave in play one step later."""
    mass: Floats = _arrivals(mdp) @ visits.ravel()
    return mass


@per_model
def _arrivals(mdp: MDP) -> csc_array:
    return Model.of(mdp).ahead().T


def _moves(mdp: MDP, table: Floats) -> _Moves:
    model, staying, _ = _for_following(mdp)
    return _Moves(*chain_edges(model, table.flatten())[:3], np.einsum("sa,sa->s", table, staying))


def follow_plan(
    mdp: MDP, plan: Ints | Floats, start: Floats, gamma: float, times: Floats | None = None
) -> tuple[Floats, Floats]:
    """Like `follow`, with the actions or probabilities `plan[t]` at step `t`. `times` goes by row."""
    if not len(plan):
        return np.zeros(mdp.R.shape), start
    if plan.ndim == 3:
        discounted, visits, mass = mdp.replace(gamma=gamma), np.zeros(mdp.R.shape), start
        for step, table in enumerate(plan, start=1):
            taken = mass[:, None] * table
            visits, mass = visits + taken, moved(discounted, taken)
            if times is not None:
                times += step * taken.ravel()
        return visits, mass
    offsets, probability, next_state, _, terminated = mdp.outcomes
    going_on = probability * ~terminated
    moves = _Moves(offsets.copy(), next_state.astype(np.uint32), going_on, np.zeros(mdp.R.size))
    return _run(moves, np.asarray(plan), start, len(plan), gamma, times, 0.0)


@per_model
def _for_following(mdp: MDP) -> tuple[Model, Floats, Ints]:
    """The undiscounted model, the `(S, A)` chances that `chain_edges` leaves out, and a plan of zeros."""
    table = mdp.outcomes
    state = np.repeat(np.arange(mdp.n_states, dtype=np.int32), np.diff(table.offsets[:: mdp.n_actions]))
    stays = (table.next_state == state) & ~table.terminated
    staying = table.row_sums(table.probability * stays).reshape(mdp.R.shape)
    return Model.of(mdp)._replace(gamma=1.0), staying, frozen(np.zeros((1, mdp.n_states), np.int8))


def _run(
    moves: _Moves, plan: Ints, start: Floats, steps: int, gamma: float, times: Floats | None, lose: float
) -> tuple[Floats, Floats]:
    step, mass, visits = 0, start.copy(), np.zeros(len(moves.staying))
    while step < steps:
        step = _advance(
            moves, plan, gamma, lose, step, steps, mass, visits, visits[:0] if times is None else times
        )
    return visits.reshape(len(start), -1), mass


@kernel
def _advance(
    moves: _Moves,
    plan: Ints,
    gamma: float,
    lose: float,
    step: int,
    steps: int,
    mass: Floats,
    visits: Floats,
    times: Floats,
) -> int:
    """Move `mass` on and add to `visits`, in place, for a fraction of a second. Returns the next step.

    Only states that hold mass are touched. At step t a state takes its row number `plan[t, state]`.
    """
    offsets, next_state, probability, staying = moves
    n_states = len(mass)
    rows_each = len(visits) // n_states
    rows, leaving = np.empty(n_states, np.uint32), np.empty(n_states)
    # `is_reached` lets a state into `reached` once a step, so that neither it nor `rows` can overflow.
    reached, is_reached = np.empty(n_states + 1, np.uint32), np.zeros(n_states, np.uint8)
    for state in range(n_states):
        reached[state] = state
    n_reached, work = n_states, 0
    while step < steps and n_reached and work < _MOVES_PER_CALL:
        n_rows, n_staying, chosen = 0, 0, plan[min(step, len(plan) - 1)]
        floor = max(SMALLEST, lose / n_reached)
        for state in reached[:n_reached]:
            here = mass[state]
            mass[state], is_reached[state] = 0, 0
            if here > floor:
                row = np.uint32(state * rows_each + chosen[state])
                rows[n_rows], leaving[n_rows] = row, gamma * here
                n_rows += 1
                visits[row] += here
                if len(times):
                    times[row] += (step + 1) * here
                stays = staying[row] > 0  # lists grow without a branch, which could not be predicted
                mass[state], is_reached[state] = gamma * here * staying[row], stays
                reached[np.uint32(n_staying)], n_staying = state, n_staying + stays
        n_reached, is_spread = n_staying, 4 * n_rows > n_states
        for i in range(n_rows):
            outcomes = span(offsets, rows[i])
            for k in outcomes:
                target = next_state[k]
                mass[target] += leaving[i] * probability[k]
                if not is_spread:
                    reached[np.uint32(n_reached)], n_reached = target, n_reached + 1 - is_reached[target]
                    is_reached[target] = 1
            work += 1 + len(outcomes)
        if is_spread:  # going through all states in order is then quicker than keeping a list
            n_reached = n_states
            for state in range(n_states):
                reached[state] = state
        step += 1
    return step if n_reached else steps


def products(weights: Floats, amounts: Floats) -> Floats:
    """`weights * amounts`, where nothing times an infinite amount, and the reverse, is 0."""
    matters = (weights != 0) & (amounts != 0)
    product: Floats = np.multiply(weights, amounts, out=np.zeros(weights.shape), where=matters)
    return product


def total(weights: Floats, amounts: Floats) -> float:
    """The sum of `products`; NaN if both infinities are among them."""
    with np.errstate(invalid="ignore"):
        plain = float(np.add.reduce(weights * amounts, axis=None))
        return float(products(weights, amounts).sum()) if plain != plain else plain


@per_model
def fewest_steps(mdp: MDP) -> Floats:
    """`(S,)`, the fewest steps after which an episode can be in play in each state; `inf` if never."""
    offsets, _, next_state, _, terminated = mdp.outcomes
    # `distances` searches backwards. Handed each state's outcomes as its arrivals, it searches forwards.
    outcomes = np.arange(len(next_state), dtype=np.uint32)
    forwards = Arrivals(offsets[:: mdp.n_actions].copy(), outcomes, next_state.astype(np.uint32))
    steps = distances(forwards, ~terminated, mdp.initial > 0)
    return frozen(np.where(steps < 0, np.inf, steps))
