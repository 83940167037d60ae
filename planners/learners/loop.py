"""The compiled loop that all six learners share: act, sample an outcome, update.

The updates are those of Sutton & Barto (2018), sections 6.4 to 6.7, 8.2 and 13.5. Nothing is worth
anything after a termination; after a truncation the next state is worth what it always was.

Random numbers come from a counter, `dice`, so a run can stop and go on at any step with the same result.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import Outcomes
from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import inlined, kernel

Q_LEARNING, SARSA, EXPECTED_SARSA, DOUBLE_Q, DYNA_Q, ACTOR_CRITIC = range(6)
NONE = -1


class World(NamedTuple):
    """A problem, ready to be sampled. Each `cumulative` array holds running sums of probabilities."""

    outcomes: Outcomes
    cumulative: Floats
    starts: Ints
    start_cumulative: Floats
    choices: Ints  # (S, A): each state's available actions come first
    n_choices: Ints
    gamma: float
    horizon: int


class Rule(NamedTuple):
    """How to learn. The schedules hold one value for each stage of `stage_length` steps."""

    kind: int
    step_size: Floats
    explore: Floats
    stage_length: int
    visit_scale: float  # of a `PerVisit` step size, which then replaces the schedule; or 0
    planning_steps: int
    actor_step_size: float


class Memory(NamedTuple):
    """What a learner knows. An array that its rule does not use is empty."""

    q: Floats  # (S, A), which it acts on: -inf where an action is unavailable
    tries: Ints  # how often each row of the table of outcomes has been tried
    halves: Floats  # double Q: (2, S, A), whose mean is q
    critic: Floats  # actor-critic: (S,) state values; q holds the preferences
    counts: Ints  # Dyna-Q: how often each outcome has happened,
    tried: Ints  # and the rows in the order of their first try


class Progress(NamedTuple):
    """Where a run stands between two steps."""

    dice: int
    step: int = 0
    state: int = NONE
    action: int = NONE  # SARSA's, chosen a step ahead
    episode_step: int = 0
    n_tried: int = 0
    episodes: int = 0
    reward: float = 0.0


@inlined
def uniform(dice: int) -> float:
    """Number `dice` of the SplitMix64 sequence (Steele, Lea & Flood 2014), scaled to [0, 1)."""
    bits = np.uint64(dice) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inlined
def _draw(cumulative: Floats, first: int, count: int, chance: float) -> int:
    """Bisect `count` running sums. No branch depends on `chance`, since none could be predicted."""
    while count > 1:
        half = count >> 1
        first += half * int(cumulative[np.uint64(first + half - 1)] <= chance)
        count -= half
    return first


@inlined
def _best(q: Floats, state: int) -> float:
    best = q[np.uint64(state), 0]
    for action in range(1, q.shape[1]):
        best = max(best, q[np.uint64(state), np.uint64(action)])
    return float(best)


@inlined
def _greedy_action(q: Floats, state: int, chance: float) -> int:
    """A best action, with ties broken by `chance`."""
    best, chosen, ties = _best(q, state), 0, 0
    for action in range(q.shape[1]):
        is_best = int(q[np.uint64(state), np.uint64(action)] == best)
        chosen += action * is_best
        ties += is_best
    if ties > 1:
        chosen, skip = NONE, int(chance * ties)
        while skip >= 0:
            chosen += 1
            skip -= int(q[state, chosen] == best)
    return chosen


@inlined
def _softmax_total(preferences: Floats, state: int, best: float) -> float:
    total = 0.0
    for action in range(preferences.shape[1]):
        total += np.exp(preferences[state, action] - best)
    return total


@inlined
def _softmax_action(preferences: Floats, state: int, chance: float) -> int:
    best = _best(preferences, state)
    left, chosen = chance * _softmax_total(preferences, state, best), 0
    for action in range(preferences.shape[1]):
        weight = np.exp(preferences[state, action] - best)
        if weight > 0 and left >= 0:
            chosen, left = action, left - weight
    return chosen


@inlined
def _act(world: World, kind: int, q: Floats, state: int, explore: float, dice: int) -> int:
    """With probability `explore` any available action; otherwise the learner's own choice."""
    chance, here = uniform(dice + 1), np.uint64(state)
    own = _softmax_action(q, state, chance) if kind == ACTOR_CRITIC else _greedy_action(q, state, chance)
    other = world.choices[here, np.uint64(int(chance * world.n_choices[here]))]
    return int(own + (other - own) * (uniform(dice) < explore))  # again, no branch


@inlined
def _step_size(rule: Rule, stage: int, tries: int) -> float:
    if rule.visit_scale == 0:
        return float(rule.step_size[np.uint64(stage)])
    share = rule.visit_scale / (rule.visit_scale + tries)
    return float(np.sqrt(share * np.sqrt(share)))  # share ** 0.75, several times faster


@inlined
def _move(q: Floats, state: int, action: int, target: float, step_size: float) -> None:
    entry = np.uint64(state), np.uint64(action)
    q[entry] += step_size * (target - q[entry])


@inlined
def _expected(world: World, q: Floats, state: int, explore: float) -> float:
    """The value of `state` under the epsilon-greedy policy."""
    total = 0.0
    for choice in range(world.n_choices[state]):
        total += q[state, world.choices[state, choice]]
    return float((1 - explore) * _best(q, state) + explore * total / world.n_choices[state])


@inlined
def _reinforce(preferences: Floats, state: int, taken: int, amount: float) -> None:
    """Add `amount` times the gradient of the log of the softmax probability of `taken`."""
    best = _best(preferences, state)
    total = _softmax_total(preferences, state, best)
    for action in range(preferences.shape[1]):
        preferences[state, action] -= amount * np.exp(preferences[state, action] - best) / total
    preferences[state, taken] += amount


@inlined
def _replay(world: World, rule: Rule, memory: Memory, n_tried: int, stage: int, dice: int) -> None:
    """Dyna's planning: Q-learning on tried actions, with outcomes as often as they have been seen."""
    table, q = world.outcomes, memory.q
    for replay in range(rule.planning_steps):
        row = memory.tried[int(uniform(dice + 2 * replay) * n_tried)]
        outcome, skip = table.offsets[row], int(uniform(dice + 2 * replay + 1) * memory.tries[row])
        while skip >= memory.counts[outcome]:
            skip -= memory.counts[outcome]
            outcome += 1
        ahead = 0.0 if table.terminated[outcome] else _best(q, table.next_state[outcome])
        step_size = _step_size(rule, stage, memory.tries[row] - 1)
        _move(q, row // q.shape[1], row % q.shape[1], table.reward[outcome] + world.gamma * ahead, step_size)


@kernel
def advance(world: World, rule: Rule, memory: Memory, progress: Progress, until: int) -> Progress:
    """Learn up to step `until`, changing `memory` in place."""
    dice, step, state, action, episode_step, n_tried, episodes, earned = progress
    table, q, kind = world.outcomes, memory.q, rule.kind
    while step < until:
        stage = step // rule.stage_length
        explore = rule.explore[stage]
        stage_end = min(until, (stage + 1) * rule.stage_length)
        for _ in range(step, stage_end):
            if state == NONE:
                state = world.starts[_draw(world.start_cumulative, 0, len(world.starts), uniform(dice))]
            if action == NONE:
                action = _act(world, kind, q, state, explore, dice + 1)

            row = state * q.shape[1] + action
            first, last = table.offsets[np.uint64(row)], table.offsets[np.uint64(row + 1)]
            outcome = np.uint64(_draw(world.cumulative, first, last - first, uniform(dice + 3)))
            reward, terminated = table.reward[outcome], table.terminated[outcome]
            next_state, next_action = int(table.next_state[outcome]), NONE
            discount = 0.0 if terminated else world.gamma
            tries = memory.tries[np.uint64(row)]
            memory.tries[np.uint64(row)] = tries + 1
            step_size = _step_size(rule, stage, tries)

            if kind == SARSA:
                next_action = _act(world, kind, q, next_state, explore, dice + 4)
                _move(q, state, action, reward + discount * q[next_state, next_action], step_size)
            elif kind == EXPECTED_SARSA:
                _move(
                    q, state, action, reward + discount * _expected(world, q, next_state, explore), step_size
                )
            elif kind == DOUBLE_Q:
                half = int(uniform(dice + 4) < 0.5)
                learner, judge = memory.halves[half], memory.halves[1 - half]
                favourite = _greedy_action(learner, next_state, uniform(dice + 5))
                _move(learner, state, action, reward + discount * judge[next_state, favourite], step_size)
                q[state, action] = (learner[state, action] + judge[state, action]) / 2
            elif kind == ACTOR_CRITIC:
                surprise = reward + discount * memory.critic[next_state] - memory.critic[state]
                memory.critic[state] += step_size * surprise
                _reinforce(q, state, action, rule.actor_step_size * step_size * surprise)
            else:
                _move(q, state, action, reward + discount * _best(q, next_state), step_size)

            if kind == DYNA_Q:
                if tries == 0:
                    memory.tried[n_tried] = row
                    n_tried += 1
                memory.counts[outcome] += 1
                _replay(world, rule, memory, n_tried, stage, dice + 6)

            dice += 6 + 2 * rule.planning_steps
            earned += reward
            state, action, episode_step = next_state, next_action, episode_step + 1
            if terminated or episode_step == world.horizon:
                state, action, episode_step, episodes = NONE, NONE, 0, episodes + 1
        step = stage_end
    return Progress(dice, step, state, action, episode_step, n_tried, episodes, earned)


@kernel
def running_sums(offsets: Ints, probability: Floats) -> Floats:
    """Cumulative probabilities that start anew in each row."""
    sums = np.empty(len(probability))
    for row in range(len(offsets) - 1):
        total = 0.0
        for outcome in range(offsets[row], offsets[row + 1]):
            total += probability[outcome]
            sums[outcome] = total
    return sums
