"""One-step actor-critic, with a softmax over the preferences `q`.

    td_error = r + discount * V(s') - V(s)
    V(s) += step_size * td_error
    q(s, .) += actor_step_size * step_size * td_error / scale * gradient of log policy(a | s)

`scale` is the largest size of a reward, but at most ten times the best one. A penalty beyond it lowers only
the action taken, since so long a step along the gradient would freeze the choice among the others. The
critic heeds it only as far as that action is kept, or it would scare the actor from every state nearby.

Barto, Sutton & Anderson (1983), "Neuronlike adaptive elements that can solve difficult learning control
problems"; section 13.5.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.jit import inlined
from planners.learners.draws import uniform
from planners.learners.rule import (
    HUGE,
    Moment,
    Rule,
    Setting,
    Spec,
    Tables,
    Transition,
    best_value,
    number_in,
    or_explore,
    visit,
)

_WORST_PENALTY = 10  # times the best reward


class Critic(NamedTuple):
    """The state values, and what the actor's steps are measured by."""

    values: Floats
    actor_step_size: float
    scale: float


def defaults(spec: Spec) -> dict[str, Setting]:
    start = spec.fading_optimism(2 * spec.optimistic_value)
    is_far = spec.lookahead == 1 and (spec.time_limit or 0) >= 500  # news from afar needs large steps
    step_size, actor_step_size = ((0.5, 0.2), 3) if is_far else ((0.3, 0.05), 1.5)
    return {"step_size": step_size, "explore": 0, "initial_value": start, "actor_step_size": actor_step_size}


def new_critic(q: Floats, spec: Spec, actor_step_size: object) -> Critic:
    values = q.max(axis=1)
    q[spec.available] = 0
    penalty = min(-spec.lowest_reward, _WORST_PENALTY * spec.highest_reward or np.inf)
    size = number_in("actor_step_size", actor_step_size, 0, HUGE)
    return Critic(values, size, max(spec.highest_reward, penalty) or 1.0)


@inlined
def _softmax_total(preferences: Floats, state: int, best: float) -> float:
    total = 0.0
    for action in range(preferences.shape[1]):
        total += np.exp(preferences[state, action] - best)
    return total


@inlined
def act(tables: Tables, critic: Critic, state: int, now: Moment) -> int:
    chance, best = uniform(now.counter + 1), best_value(tables.q, state)
    left, chosen = chance * _softmax_total(tables.q, state, best), 0
    for action in range(tables.q.shape[1]):
        weight = np.exp(tables.q[state, action] - best)
        if weight > 0 and left >= 0:
            chosen, left = action, left - weight
    return or_explore(tables, state, chosen, chance, now)


@inlined
def update(tables: Tables, critic: Critic, step: Transition, now: Moment) -> None:
    preferences, state, step_size = tables.q, step.state, visit(tables, step, now)
    td_error = step.reward + step.discount * critic.values[step.next_state] - critic.values[state]
    push = critic.actor_step_size * step_size * td_error / critic.scale
    if step.reward < -critic.scale:
        preferences[state, step.action] += push
        critic.values[state] += np.exp(min(push, 0.0)) * step_size * td_error
        return
    critic.values[state] += step_size * td_error
    best = best_value(preferences, state)
    total = _softmax_total(preferences, state, best)
    for action in range(preferences.shape[1]):
        preferences[state, action] -= push * np.exp(preferences[state, action] - best) / total
    preferences[state, step.action] += push


RULE = Rule(defaults, update, new_critic, act=act)
