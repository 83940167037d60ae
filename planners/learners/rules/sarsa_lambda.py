"""SARSA(lambda) with replacing traces, where lambda is `trace_decay`.

    z(s, a) = 1;  Q += step_size * (r + discount * Q(s', a') - Q(s, a)) * z;  z *= discount * trace_decay

Each action keeps the step size of its latest try. Traces end with the episode, or once they are negligible.

Section 12.7.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import inlined
from planners.learners.rule import Moment, Rule, Setting, Spec, Tables, Transition, number_in, visit
from planners.learners.rules import sarsa

_NEGLIGIBLE = 1e-8


class Traces(NamedTuple):
    """A list of the traces that are not 0, so that a step costs no more with more states."""

    states: Ints
    actions: Ints
    eligibility: Floats
    step_sizes: Floats
    used: Ints  # (1,): the length of the list
    decay: float


def defaults(spec: Spec) -> dict[str, Setting]:
    settings = sarsa.defaults(spec) | {"trace_decay": 0.5}
    if isinstance(settings["step_size"], tuple):
        settings["step_size"] = (0.25, 0.025)  # traces carry news afar, so larger steps would only add noise
    return settings


def no_traces(q: Floats, spec: Spec, trace_decay: object) -> Traces:
    (states, actions), (eligibility, step_sizes) = np.zeros((2, q.size), np.int64), np.zeros((2, q.size))
    decay = number_in("trace_decay", trace_decay, 0, 1)
    return Traces(states, actions, eligibility, step_sizes, np.zeros(1, np.int64), decay)


@inlined
def update(tables: Tables, traces: Traces, step: Transition, now: Moment) -> None:
    q, (states, actions, eligibility, step_sizes, used, decay) = tables.q, traces
    td_error = step.reward + step.discount * q[step.next_state, step.next_action] - q[step.state, step.action]
    fading, kept = step.discount * decay, 0
    for at in range(used[0]):
        state, action, trace, step_size = states[at], actions[at], eligibility[at], step_sizes[at]
        if trace > _NEGLIGIBLE and (state != step.state or action != step.action):
            q[state, action] += step_size * td_error * trace
            states[kept], actions[kept] = state, action
            eligibility[kept], step_sizes[kept] = trace * fading, step_size
            kept += 1
    step_size = visit(tables, step, now)
    q[step.state, step.action] += step_size * td_error
    states[kept], actions[kept] = step.state, step.action
    eligibility[kept], step_sizes[kept], used[0] = fading, step_size, kept + 1


@inlined
def end_episode(tables: Tables, traces: Traces, now: Moment) -> None:
    traces.used[0] = 0


RULE = Rule(defaults, update, no_traces, on_policy=True, end_episode=end_episode)
