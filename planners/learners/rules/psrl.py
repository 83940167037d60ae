"""Posterior sampling: before each episode, draw a model from the posterior and plan on it.

    P(. | s, a) ~ Dirichlet(counts + a prior of one try)
    precision ~ Gamma(1 + n / 2, rate = (scale^2 + sum of r^2 - (sum of r)^2 / (n + 1)) / 2)
    R(s, a) ~ Normal(sum of r / (n + 1), 1 / ((n + 1) * precision))

`n` counts the tries of the action, and `scale` is `prior_scale` times the range of the rewards. The prior's
one try is spread evenly over the states seen so far and the episode's end, so walls and states out of reach
do not attract it. That part is drawn by breaking a stick, so a draw costs no more with more states.

Osband, Russo & Van Roy (2013), "(More) efficient reinforcement learning via posterior sampling".
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.jit import inlined
from planners.learners.draws import gamma_variate, normal, split, uniform
from planners.learners.experience import reserve
from planners.learners.planning import (
    EstimatedModel,
    Planner,
    blank_model,
    follow_plan,
    new_planner,
    observe,
    plan,
)
from planners.learners.rule import HUGE, Moment, Rule, Setting, Spec, Tables, as_int, number_in

_MOST_PIECES, _SHORTEST_STICK = 8, 0.01  # a stick is left whole once it holds less than this probability


def defaults(spec: Spec) -> dict[str, Setting]:
    return {"explore": 0, "prior_scale": 1}


def prior(q: Floats, spec: Spec, prior_scale: object) -> Planner:
    return new_planner(q, spec, number_in("prior_scale", prior_scale, 0, HUGE))


@inlined
def _draw_row(planner: Planner, at: int, model: EstimatedModel, row: int, counter: int) -> None:
    """Draw the row of the action whose list of outcomes begins `at`."""
    first = edge = np.int64(model.offsets[row])
    total = stick = -np.log(1 - uniform(counter))  # a Dirichlet is gamma variates over their total
    n, rewards, squares, draw = 0, 0.0, 0.0, counter + 4
    while at:
        seen = planner.experience.outcomes[at]
        count, weight = seen["count"], gamma_variate(float(seen["count"]), draw)
        model.next_states[edge], model.weights[edge] = seen["next_state"], weight * seen["discount"]
        rewards += count * seen["reward"]
        squares += count * seen["reward"] ** 2
        n, total, at, edge, draw = n + count, total + weight, seen["link"], edge + 1, draw + 1
    for pieces in range(1, _MOST_PIECES + 1):
        is_last = pieces == _MOST_PIECES or stick < _SHORTEST_STICK * total
        piece = stick if is_last else stick * uniform(draw)
        pick = int(uniform(draw + 1) * (planner.n_known[0] + 1))
        if pick < planner.n_known[0]:  # otherwise the episode ends
            model.next_states[edge], model.weights[edge] = planner.known[pick], piece * planner.gamma
            edge += 1
        if is_last:
            break
        stick, draw = stick - piece, draw + 2
    for index in range(first, edge):
        model.weights[index] /= total

    rate = ((planner.uncertainty * planner.spread) ** 2 + max(0.0, squares - rewards**2 / (n + 1))) / 2
    variance = rate / gamma_variate(1 + n / 2, counter + 1) / (n + 1)
    model.rewards[row] = rewards / (n + 1) + np.sqrt(variance) * normal(counter + 2)
    model.offsets[row + 1] = edge


@inlined
def end_episode(tables: Tables, planner: Planner, now: Moment) -> None:
    model, row, counter = blank_model(planner, _MOST_PIECES), as_int(0), split(now.counter)
    for state in planner.known[: planner.n_known[0]]:
        for choice in range(tables.n_choices[state]):
            at = planner.experience.first[state, tables.choices[state, choice]]
            _draw_row(planner, at, model, row, split(counter + row))
            row += 1
    plan(tables, planner, model, np.inf, now)


RULE = Rule(defaults, observe, prior, reserve, follow_plan, end_episode=end_episode, plans=True)
