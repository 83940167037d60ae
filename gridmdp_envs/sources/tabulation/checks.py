"""Checks of a search against real episodes, and of a published `P` against a search."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.wrappers import RecordEpisodeStatistics

from gridmdp_envs.model import MDP
from gridmdp_envs.sources.tabulation.draws import Unlistable
from gridmdp_envs.sources.tabulation.replay import Refusal
from gridmdp_envs.sources.tabulation.search import Row, Search
from gridmdp_envs.sources.tabulation.values import hashable

_LONGEST_EPISODE, _MOST_EPISODES = 1000, 300
_DEVIATIONS = 6


def check_episodes(search: Search, env: Any) -> None:
    """Play real episodes on a copy, and refuse if anything happens that the search has not found."""
    job, states, choices, steps = search.job, search.states, np.random.default_rng(0), 0

    def look(number: int) -> Hashable:
        return states[number].replay.look(states[number].arrival)

    def mismatch(what: str) -> Unlistable:
        kept = (
            "in what state= leaves out"
            if job.state
            else "outside its own attributes, or from one episode to the next"
        )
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
            raise mismatch(f"real episode {episode + 1} began with {_short(observation)}")
        for step in range(1, min(search.time_limit or _LONGEST_EPISODE, _LONGEST_EPISODE) + 1):
            tables: list[Any] = [states[number].rows or [] for number in possible]
            allowed = [
                a
                for a, rows in enumerate(zip(*tables, strict=False))
                if all(isinstance(r, list) for r in rows)
            ]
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
                and math.isclose(
                    outcome.reward - step * outcome.decay,
                    reward,
                    rel_tol=1e-6,
                    abs_tol=1e-6 * abs(outcome.decay),
                )
                and look(outcome.next_state) == seen
            }
            if not possible:
                raise mismatch(
                    f"on step {step} of real episode {episode + 1}, action {job.actions[action]} gave"
                    f" {_short((observation, reward, terminated, truncated))}"
                )
            if terminated or truncated:
                break
        if steps >= states[0].replay.steps_checked:
            return


def check_statistics(search: Search) -> None:
    """`RecordEpisodeStatistics` is left out, but a wrapper around it may read what it adds to `info`."""
    job = search.job
    others = [layer for layer in job.left_out if not isinstance(layer, RecordEpisodeStatistics)]
    try:
        if len(others) < len(job.left_out):
            check_episodes(search, replace(job, left_out=others).copy()[0][0])
    except Unlistable:
        raise Refusal(
            f"{job.title} depends on RecordEpisodeStatistics, which has no end of states: count what is"
            " needed in the wrapper that needs it"
        ) from None


def first_difference(search: Search, published: MDP, numbers: Sequence[int | None]) -> str | None:
    """Where `step` does not follow `published`, if the states found have these `numbers` in it."""
    P = published.P
    for state, number in zip(search.states, numbers, strict=True):
        if number is None and state.queued:
            return "it reaches a state that is not in P"
        for action, row in enumerate(state.rows or ()):
            assert number is not None
            if published.available[number, action] and not _agrees(
                search, row, P[number][action], numbers, published
            ):
                return f"in {published.state_name(number)}, {published.action_name(action)}"
    return None


def _agrees(
    search: Search, row: Row, listed: list[Any], numbers: Sequence[int | None], published: MDP
) -> bool:
    if isinstance(row, Exception):
        return isinstance(row, NotImplementedError)  # there is no step that P could be at odds with

    def key(next_state: int | None, reward: float, terminated: bool) -> Hashable:
        place_matters = not terminated or published.goals is not None
        return next_state if place_matters else None, f"{reward + 0.0:.9g}", terminated

    found, expected = Counter[Hashable](), Counter[Hashable]()
    for outcome in row:
        cut_short = outcome.truncated and not search.timed
        found[key(numbers[outcome.next_state], outcome.reward, outcome.terminated or cut_short)] += (
            outcome.probability
        )  # type: ignore[assignment]
    for probability, *rest in listed:
        expected[key(*rest)] += probability
    return same_distribution(found, expected, search.job.samples)


def same_distribution(found: Mapping[Any, float], expected: Mapping[Any, float], samples: int) -> bool:
    """Whether `found` is `expected`: up to rounding, or to chance if it comes from so many `samples`."""

    def is_close(share: float, probability: float) -> bool:
        if not samples:
            return math.isclose(share, probability, rel_tol=1e-6, abs_tol=1e-15)
        deviation = math.sqrt(probability * max(0, 1 - probability) / samples)
        return abs(share - probability) <= _DEVIATIONS * (deviation + 1 / samples)

    return found.keys() <= expected.keys() and all(
        is_close(found.get(k, 0.0), p) for k, p in expected.items()
    )


def _short(value: object) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else f"{text[:40]} ... {text[-35:]}"
