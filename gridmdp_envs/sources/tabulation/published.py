"""A published `P` is a claim, which is believed once `step` has been seen to follow it."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.names import Numbers
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.table import read_P
from gridmdp_envs.sources.tabulation.job import Job
from gridmdp_envs.sources.tabulation.replay import RESETS_SAMPLED
from gridmdp_envs.sources.tabulation.search import Row, Search
from gridmdp_envs.world import Published

Claim: TypeAlias = dict[str, Any]  # arguments of `MDP`

_STEPS_SAMPLED = 100_000
_DEVIATIONS = 6


def claim_of(job: Job) -> Claim | None:
    """The outermost `P`, with the start published beside it; `None` if there is none to go by."""
    owner = next((layer for layer in job.kept if wrappers.has_own(layer, "P")), None)
    if owner is None or job.whole:
        return None
    if isinstance(owner, Published) and owner.P is owner.world.transitions:
        mdp = owner.world.mdp
        if mdp.n_actions != len(job.actions) or mdp.reward_decay is not None:
            return None
        table = {"outcomes": mdp.outcomes, "n_actions": mdp.n_actions, "states": Numbers(mdp.n_states)}
        return table | {"actions": job.actions, "initial": mdp.initial}
    try:
        claim = read_P(owner.P, len(job.actions), job.actions.start)
    except (TypeError, ValueError):
        if owner is job.layers[0] and _is_table(owner.P):
            raise
        return None  # a wrapper has other actions, or this `P` is something else
    return claim | {"initial": published_start(job.kept)}


def published_start(layers: Sequence[Any]) -> Any:
    """The outermost start distribution under one of its two usual names, or `None`."""
    names = ("initial_state_distrib", "isd")
    starts = (getattr(layer, name) for layer in layers for name in names if wrappers.has_own(layer, name))
    return next(starts, None)


def samples_for(claim: Claim) -> int:
    """How often to try each action, where the environment's draws cannot be listed."""
    return int(np.clip(_STEPS_SAMPLED // len(claim["outcomes"].offsets), 10, 3000))


def numbers_under(claim: Claim, search: Search) -> tuple[list[int | None] | None, str | None]:
    """The number in `claim` of each state found, if `step` follows it; or else where it does not."""
    arguments: Claim = claim | {"initial": None}
    mdp = MDP(**arguments, gamma=1)
    differences = []
    for labels in _labellings(search):
        numbers = [mdp.states.index(label) if label in mdp.states else None for label in labels]
        difference = _first_difference(search, mdp, numbers)
        if difference is None:
            return numbers, None
        differences += [difference] * (numbers[0] is not None)
    where = (differences or ["anywhere"])[0]
    if search.job.samples:
        raise ValueError(
            f"{search.job.title} does not follow its P {where}, and its random draws cannot be listed. Make"
            " it draw from self.np_random; or, to solve P as it stands, use MDP.from_table(P, ...)"
        )
    return None, where


def start(search: Search, numbers: Sequence[int | None], claim: Claim) -> Any:
    """The start that `reset` gives, unless the job has one."""
    if search.job.initial is not None:
        return search.job.initial
    found: Floats = np.zeros(len(claim["states"]))
    np.add.at(found, [numbers[state] or 0 for state in search.initial], list(search.initial.values()))
    if not search.job.samples or len(search.initial) == 1:
        return found
    if claim["initial"] is not None:
        expected = MDP(**claim, gamma=1).initial
        shares = ({s: p for s, p in enumerate(start.tolist()) if p} for start in (found, expected))
        if _same_distribution(next(shares), next(shares), RESETS_SAMPLED):
            return expected
    if np.count_nonzero(found) == 1:
        return found
    raise ValueError(
        f"{search.job.title} draws its start in a way that cannot be listed, and publishes no"
        " initial_state_distrib that it follows: pass MDP.from_env(env, initial=...)"
    )


def _labellings(search: Search) -> Iterator[list[Hashable]]:
    """What might be each state's key in `P`: its observation, or one of its attributes."""
    yield [state.arrival.look for state in search.states]
    yield from map(list, zip(*(state.arrival.key for state in search.states), strict=True))


def _is_table(P: Any) -> bool:
    """Whether `P` is meant as a toy-text table, as against a matrix or a parameter of the same name."""
    return isinstance(P, dict) and isinstance(next(iter(P.values()), {}), dict | list)


def _first_difference(search: Search, published: MDP, numbers: Sequence[int | None]) -> str | None:
    """Where `step` does not follow `published`, if the states found have these `numbers` in it."""

    def agrees(row: Row, listed: list[Any]) -> bool:
        if isinstance(row, Exception):
            return isinstance(row, NotImplementedError)  # there is no step that P could be at odds with
        found = [
            (p, numbers[to], reward, terminated or (truncated and not search.timed))
            for p, to, reward, terminated, truncated, _ in row
        ]
        return _same_distribution(_shares(found), _shares(listed), search.job.samples)

    P = published.P
    for state, number in zip(search.states, numbers, strict=True):
        if number is None and state.queued:
            return "it reaches a state that is not in P"
        for action, row in enumerate(state.rows or ()):
            assert number is not None
            if published.available[number, action] and not agrees(row, P[number][action]):
                return f"in {published.state_name(number)}, {published.action_name(action)}"
    return None


def _shares(outcomes: list[Any]) -> dict[Hashable, float]:
    """The probability of each distinct outcome. Where an episode ends makes no difference."""
    shares: dict[Hashable, float] = defaultdict(float)
    for probability, to, reward, terminated in outcomes:
        shares[None if terminated else to, f"{reward + 0.0:.9g}", terminated] += probability
    return shares


def _same_distribution(found: Mapping[Any, float], expected: Mapping[Any, float], samples: int) -> bool:
    """Whether `found` is `expected`: up to rounding, or to chance if it comes from so many `samples`."""

    def is_close(outcome: Hashable) -> bool:
        share, probability = found.get(outcome, 0.0), expected[outcome]
        if not samples:
            return math.isclose(share, probability, rel_tol=1e-6, abs_tol=1e-15)
        deviation = math.sqrt(probability * max(0, 1 - probability) / samples)
        return abs(share - probability) <= _DEVIATIONS * (deviation + 1 / samples)

    return found.keys() <= expected.keys() and all(map(is_close, expected))
