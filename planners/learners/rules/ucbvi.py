"""UCBVI: before each episode, plan on the observed frequencies with a bonus for what was seldom tried.

    Q(s, a) = min(ceiling, mean of r + discount * V(s') + bonus * (spread / sqrt(n) + ceiling / n))

`n` counts the tries of the action, `spread` is the range of the rewards, and `ceiling` is the worth of the
highest reward at every step left. The bonus has the two terms of the paper's Bernstein bonus, without the
variance estimates, constants and logarithms that its proof needs.

Azar, Osband & Munos (2017), "Minimax regret bounds for reinforcement learning".
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.jit import inlined
from planners.learners.experience import reserve
from planners.learners.planning import Planner, blank_model, follow_plan, new_planner, observe, plan
from planners.learners.rule import HUGE, Moment, Rule, Setting, Spec, Tables, number_in


def defaults(spec: Spec) -> dict[str, Setting]:
    return {"explore": 0, "bonus": 1}


def optimist(q: Floats, spec: Spec, bonus: object) -> Planner:
    return new_planner(q, spec, number_in("bonus", bonus, 0, HUGE))


@inlined
def end_episode(tables: Tables, planner: Planner, now: Moment) -> None:
    model, row, edge = blank_model(planner, 1), 0, 0
    ceiling = len(planner.known)  # its place among the values
    for state in planner.known[: planner.n_known[0]]:
        for choice in range(tables.n_choices[state]):
            action = tables.choices[state, choice]
            n, at, reward = tables.visits[state, action], planner.experience.first[state, action], np.inf
            if n:
                reward = planner.uncertainty * planner.spread / np.sqrt(n)
                model.next_states[edge], model.weights[edge] = ceiling, planner.uncertainty / n
                edge += 1
            while at:
                seen = planner.experience.outcomes[at]
                share = seen["count"] / n
                model.next_states[edge], model.weights[edge] = seen["next_state"], share * seen["discount"]
                reward, at, edge = reward + share * seen["reward"], seen["link"], edge + 1
            model.rewards[row], model.offsets[row + 1] = reward, edge
            row += 1
    plan(tables, planner, model, planner.highest_reward, now)


RULE = Rule(defaults, observe, optimist, reserve, follow_plan, end_episode=end_episode, plans=True)
