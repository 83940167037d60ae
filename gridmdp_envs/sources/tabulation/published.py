"""A published `P` is a claim, which is believed once `step` has been seen to follow it."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.names import Numbers, as_names
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.table import read_P
from gridmdp_envs.sources.tabulation.checks import first_difference, same_distribution
from gridmdp_envs.sources.tabulation.replay import RESETS_SAMPLED, Job
from gridmdp_envs.sources.tabulation.search import Search
from gridmdp_envs.world import Published

Claim: TypeAlias = dict[str, Any]  # arguments of `MDP`

_STEPS_SAMPLED = 100_000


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
    claim["states"] = as_names(
        claim["states"], (len(claim["outcomes"].offsets) - 1) // len(job.actions), "states"
    )
    return claim | {"initial": published_start(job.kept)}


def published_start(layers: Sequence[Any]) -> Any:
    """The outermost start distribution under one of its two usual names, or `None`."""
    names = ("initial_state_distrib", "isd")
    return next(
        (getattr(layer, name) for layer in layers for name in names if wrappers.has_own(layer, name)), None
    )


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
        difference = first_difference(search, mdp, numbers)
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


def start(search: Search, numbers: Sequence[int | None], claim: Claim, given: Any) -> Any:
    """The start that `reset` gives, unless one is `given`."""
    if given is not None:
        return given
    found: Floats = np.zeros(len(claim["states"]))
    np.add.at(found, [numbers[state] or 0 for state in search.initial], list(search.initial.values()))
    if not search.job.samples or len(search.initial) == 1:
        return found
    if claim["initial"] is not None:
        expected = MDP(**claim, gamma=1).initial
        shares = ({s: p for s, p in enumerate(start.tolist()) if p} for start in (found, expected))
        if same_distribution(next(shares), next(shares), RESETS_SAMPLED):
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
