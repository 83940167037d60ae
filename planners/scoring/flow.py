"""Following a model forwards: where an episode can get to, and with what probability."""

import numpy as np

from gridmdp_envs.model import MDP, Outcomes
from gridmdp_envs.model.arrays import Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.scoring.cache import per_model

NO_PLAN: Ints = frozen(np.empty((0, 0), np.int8))
_NEGLIGIBLE = 1e-250  # smaller masses are dropped: as subnormal numbers they are slow and never reach 0
_OUTCOMES_PER_CALL = 20_000_000


def follow(
    mdp: MDP, table: Floats, start: Floats, steps: int, gamma: float, plan: Ints = NO_PLAN
) -> tuple[Floats, Floats]:
    """Follow a policy for `steps` steps from the `(S,)` weights `start`.

    Step `t` takes the actions `plan[t]`, or past the plan's end the probabilities `table`. Returns
    the `(S, A)` visits and the `(S,)` mass still in play, both discounted by `gamma`.
    """
    mass, visits = start.copy(), np.zeros(table.shape)
    step = 0
    while step < steps:
        step = _advance(mdp.outcomes, table, plan, gamma, step, steps, mass, visits)
    return visits, mass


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
def _advance(
    outcomes: Outcomes,
    table: Floats,
    plan: Ints,
    gamma: float,
    step: int,
    steps: int,
    mass: Floats,
    visits: Floats,
) -> int:
    """Move `mass` on and add to `visits`, in place, for a fraction of a second. Returns the next step."""
    offsets, probability, next_state, _, terminated = outcomes
    n_states, n_actions = table.shape
    occupied, held = np.empty(n_states, np.int32), np.empty(n_states)
    reached, n_reached = np.empty(n_states, np.int32), 0
    for state in range(n_states):
        if mass[state] > 0:
            reached[n_reached] = state
            n_reached += 1

    work = 0
    while step < steps and n_reached and work < _OUTCOMES_PER_CALL:
        n_occupied, n_reached = n_reached, 0
        for i in range(n_occupied):
            occupied[i], held[i] = reached[i], mass[reached[i]]
            mass[reached[i]] = 0
        for i in range(n_occupied):
            state = occupied[i]
            for action in range(n_actions):
                chance = 1.0 * (plan[step, state] == action) if step < len(plan) else table[state, action]
                if chance == 0:
                    continue
                visits[state, action] += held[i] * chance
                leaving, row = gamma * held[i] * chance, state * n_actions + action
                for k in range(offsets[row], offsets[row + 1]):
                    arriving = leaving * probability[k]
                    if arriving > _NEGLIGIBLE and not terminated[k]:
                        if mass[next_state[k]] == 0:
                            reached[n_reached] = next_state[k]
                            n_reached += 1
                        mass[next_state[k]] += arriving
            work += offsets[(state + 1) * n_actions] - offsets[state * n_actions]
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
