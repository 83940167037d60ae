"""Checks of a search against real episodes."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.wrappers import RecordEpisodeStatistics

from gridmdp_envs.sources.tabulation.branching import Unlistable
from gridmdp_envs.sources.tabulation.job import Job
from gridmdp_envs.sources.tabulation.replay import Refusal, owners_in
from gridmdp_envs.sources.tabulation.search import Outcome, Search, rounded
from gridmdp_envs.sources.tabulation.values import brief, hashable
from gridmdp_envs.sources.wrappers import layers_of

_LONGEST_EPISODE, _MOST_EPISODES = 1000, 300
_OLD = 10**9 + 7


def _check_episodes(search: Search, env: Any) -> None:
    """Play real episodes on a copy, and refuse if anything happens that the search has not found."""
    job, states, choices, steps = search.job, search.states, np.random.default_rng(0), 0

    def look(number: int) -> Hashable:
        return states[number].replay.look(states[number].arrival)

    def mismatch(what: str) -> Unlistable:
        elsewhere = "outside its own attributes, or from one episode to the next"
        kept = "in what state= leaves out" if job.state else elsewhere
        return Unlistable(
            f"{what}, which never happened on replay. It may keep something {kept}, or draw from"
            " another generator than self.np_random"
        )

    starts: dict[Hashable, set[int]] = {}
    for number in search.initial:
        starts.setdefault(look(number), set()).add(number)
    for episode in range(_MOST_EPISODES):
        seed = job.seeds[episode % len(job.seeds)] if job.seeds else None if episode else 0
        observation, _ = env.reset(seed=seed)
        if not (possible := starts.get(hashable(observation))):
            raise mismatch(f"real episode {episode + 1} began with {brief(observation)}")
        for step in range(1, min(search.time_limit or _LONGEST_EPISODE, _LONGEST_EPISODE) + 1):
            tables: list[Any] = [states[number].rows or [] for number in possible]
            by_action = enumerate(zip(*tables, strict=False))
            allowed = [action for action, rows in by_action if all(isinstance(row, list) for row in rows)]
            if not allowed:
                break
            action = allowed[choices.integers(len(allowed))]
            observation, reward, terminated, truncated, _ = env.step(job.actions[action])
            seen, steps = hashable(observation), steps + 1
            possible = {
                outcome.next_state
                for rows in tables
                for outcome in rows[action]
                if outcome.terminated == terminated
                and (terminated or outcome.truncated == truncated or step == search.time_limit)
                and _pays(outcome, step, reward)
                and look(outcome.next_state) == seen
            }
            if not possible:
                raise mismatch(
                    f"on step {step} of real episode {episode + 1}, action {job.actions[action]} gave"
                    f" {brief((observation, reward, terminated, truncated))}"
                )
            if terminated or truncated:
                break
        if steps >= states[0].replay.steps_checked:
            return


def _pays(outcome: Outcome, step: int, reward: float) -> bool:
    expected = outcome.reward - step * outcome.decay
    return math.isclose(expected, reward, rel_tol=1e-6, abs_tol=1e-6 * abs(outcome.decay))


def _check_statistics(search: Search) -> None:
    """`RecordEpisodeStatistics` is left out, but a wrapper around it may read what it adds to `info`."""
    job = search.job
    others = [layer for layer in job.left_out if not isinstance(layer, RecordEpisodeStatistics)]
    try:
        if len(others) < len(job.left_out):
            _check_episodes(search, replace(job, left_out=others).copy()[0][0])
    except Unlistable:
        raise Refusal(
            f"{job.title} depends on RecordEpisodeStatistics, which has no end of states: count what is"
            " needed in the wrapper that needs it"
        ) from None


def check_over_time(search: Search, run: Callable[[Job], Search]) -> None:
    """Check real episodes. If numbers carry over from one to the next, `run` must not depend on them.

    An environment that counts its episodes or its steps may be another one later, as the blocking maze is.
    """
    job = search.job
    env = job.copy()[0][0]
    owners = [owner for _, owner in owners_in([env])]

    def numbers() -> dict[tuple[int, str], Any]:
        env.reset(seed=job.seeds[0] if job.seeds else 0)
        return {
            (index, name): value
            for index, owner in enumerate(owners)
            for name, value in vars(owner).items()
            if type(value) in (int, float, np.int64, np.float64) and name != "_np_random_seed"
        }

    young = numbers()
    _check_episodes(search, env)
    _check_statistics(search)
    drifts = {slot: now - young[slot] for slot, now in numbers().items() if young.get(slot, now) != now}
    if not drifts:
        return
    for (index, name), drift in drifts.items():
        vars(owners[index])[name] += _OLD if drift > 0 else -_OLD
    try:
        later = _table(run(replace(job, layers=layers_of(env), left_out=[])))
    except (ValueError, LookupError, ArithmeticError):
        later = None
    if later != _table(search):
        names = " or ".join(name for _, name in drifts)
        raise Refusal(
            f"{job.title} changes from episode to episode with its attribute {names}, so no one table"
            " describes it. Make reset set that attribute, and tabulate each phase by itself"
        )


def _table(search: Search) -> object:
    rows = [(state.replay.look(state.arrival), [*map(rounded, state.rows or ())]) for state in search.states]
    return search.initial, search.time_limit, rows
