"""On-policy first-visit Monte Carlo control. After each episode, for the first try of each action in it:

    Q(s, a) += step_size * (G - Q(s, a))

`G` is the discounted return from that try on. Where the episode was truncated, it ends with Q(s', a').
With no time limit an episode may never end, so each 1000 steps of it are learned from as if truncated.

Section 5.4.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.jit import inlined
from planners.learners.rule import Moment, PerVisit, Rule, Setting, Spec, Tables, Transition, step_size_after

_LONGEST_EPISODE = 1000


class FirstVisits(NamedTuple):
    """The episode so far, as stretches from one first try to the next, so that any length of it fits."""

    tried: Bools  # (S * A,)
    entries: Ints  # the place in the flat `q` of the try that begins each stretch
    rewards: Floats  # the discounted sum of the stretch
    discounts: Floats  # the product of its discounts
    used: Ints  # (1,): how many stretches there are
    limit: int


def defaults(spec: Spec) -> dict[str, Setting]:
    # A return builds on no other estimate, so optimism would not spread. Only random actions explore.
    return {"step_size": PerVisit(2), "explore": (1, 0.15), "initial_value": 0}


def no_episode(q: Floats, spec: Spec) -> FirstVisits:
    tried, entries = np.zeros(q.size, bool), np.zeros(q.size, np.int64)
    limit = min(spec.time_limit or _LONGEST_EPISODE, 2**62)
    return FirstVisits(tried, entries, np.zeros(q.size), np.zeros(q.size), np.zeros(1, np.int64), limit)


@inlined
def update(tables: Tables, episode: FirstVisits, step: Transition, now: Moment) -> None:
    q, visits, (tried, entries, rewards, discounts, used, limit) = tables.q, tables.visits, episode
    entry, last = step.state * q.shape[1] + step.action, used[0] - 1
    if not tried[entry]:
        last += 1
        tried[entry], entries[last], rewards[last], discounts[last], used[0] = True, entry, 0.0, 1.0, last + 1
    rewards[last] += discounts[last] * step.reward
    discounts[last] *= step.discount
    if step.discount == 0 or (now.time + 1) % limit == 0:
        total, used[0] = q[step.next_state, step.next_action], 0
        for stretch in range(last, -1, -1):
            total, tried[entries[stretch]] = rewards[stretch] + discounts[stretch] * total, False
            at = divmod(entries[stretch], q.shape[1])
            q[at] += step_size_after(visits[at], now) * (total - q[at])
            visits[at] += 1


RULE = Rule(defaults, update, no_episode, on_policy=True)
