"""Agents that are tables. Their entries go by state, by cell or by observation."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from gridmdp_envs.model.given import is_pandas, plain
from gridmdp_envs.model.names import Listed, Numbers
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.showing import Unseeable
from gridmdp_envs.sources.tabulation.values import hashable
from planners.solvers.dicts import listed_rows, rows_by_number
from planners.solvers.results import AverageSolution, SoftSolution, Solution


def goes_by_observation(adapter: Adapter, agent: Any) -> bool:
    """Whether a table's entries can only be meant for observations, as a tabular learner's are."""
    mdp = adapter.dynamics
    if adapter.shows_numbers:
        return False
    if not isinstance(agent, Mapping):
        shape, axes = _shape(_entries(agent)), _axes(adapter.space)
        fits_states = shape in ((mdp.n_states,), mdp.R.shape) or _is_like_the_map(adapter, shape)
        return not fits_states and axes is not None and shape in (axes[0], (*axes[0], mdp.n_actions))
    if all(mdp.states[state] in agent for state in np.flatnonzero(mdp.live).tolist()):
        return False
    with suppress(Unseeable):
        return bool(_by_name(adapter.seeing(), agent))
    return False


def by_state(adapter: Adapter, agent: Any) -> Any:
    """`agent` with an entry for each state."""
    mdp, table = adapter.dynamics, _entries(agent)
    if table is agent and _can_be_read_two_ways(adapter, table):
        raise ValueError(
            "this table could go by state or by observation, which differ here. For the first, pass"
            " MDP.from_env(env) as the problem, with its time limit as horizon=; for the second, pass"
            " lambda observation: table[observation]"
        )
    if isinstance(agent, Mapping):
        table = _by_name(adapter, agent) if goes_by_observation(adapter, agent) else agent
        _check_names_are_meant(adapter, table)
        return table
    shape = _shape(table)
    if goes_by_observation(adapter, agent):
        live, (_, first) = np.flatnonzero(mdp.live), _axes(adapter.space) or ((), 0)
        shown = np.reshape(list(adapter.observations(live.tolist())), (len(live), -1)).astype(int) - first
        places = np.zeros((mdp.n_states, shown.shape[1]), int)
        places[live] = shown
        table = np.asarray(plain(table, "the policy", masked=np.nan))[*places.T]
    elif adapter.board is not None and _is_like_the_map(adapter, shape):
        cell = adapter.board.cell
        table = np.reshape(plain(table, "the policy", masked=np.nan), (-1, *shape[2:]))[
            slice(None) if cell is None else cell
        ]
    if is_pandas(table):
        _check_names_are_meant(adapter, table)
    if adapter.first_action and len(_shape(table)) == 1 and not isinstance(agent, Solution | AverageSolution):
        raise ValueError(
            f"this environment's actions start at {adapter.first_action}, so an array of actions could count"
            " from there or from 0: pass a dict, a function or a table of probabilities"
        )
    return table


def _check_names_are_meant(adapter: Adapter, policy: Any) -> None:
    """Refuse a dict that may hold the numbers of `step`, where the model's names are other numbers."""
    mdp, first = adapter.dynamics, adapter.first_action
    if adapter.env is None:
        return
    numbers, readings = Listed(range(first, first + mdp.n_actions)), []
    if mdp.actions.numeric and mdp.actions != numbers:
        with suppress(ValueError):
            readings.append(listed_rows(mdp, policy, numbers)[0])
    if adapter.shows_numbers and not isinstance(mdp.states, Numbers) and mdp.states.numeric:
        by_number = rows_by_number(mdp, policy, numbers if mdp.actions.numeric else mdp.actions)
        readings += [] if by_number is None else [by_number]
    with suppress(ValueError):
        if not readings or (np.array(readings) == listed_rows(mdp, policy)[0]).all():
            return
    raise ValueError(
        "this policy could hold the numbers that the environment shows and takes, but a dict goes by the"
        f" model's names, which are other numbers: the states {mdp.states!r} and the actions {mdp.actions!r}."
        " If it holds numbers, pass an array or a function, such as policy.get; if names, pass"
        " MDP.from_env(env) as the problem, with its time limit as horizon="
    )


def _can_be_read_two_ways(adapter: Adapter, table: Any) -> bool:
    """Whether a table has an entry for each state and for each observation, and the two disagree."""
    mdp, is_dict = adapter.dynamics, isinstance(table, Mapping)
    keys = mdp.states if is_dict else range(mdp.n_states)
    is_plain = adapter.env is None or (adapter.has_own_numbers and isinstance(keys, range | Numbers))
    if is_plain or (axes := _axes(adapter.space)) is None:
        return False
    live = np.flatnonzero(mdp.live).tolist()
    if not is_dict:
        if axes[0] != (mdp.n_states,) or _shape(table) not in (axes[0], mdp.R.shape):
            return False
        table = np.asarray(plain(table, "the policy", masked=np.nan))
    elif not all(keys[state] in table and keys[state] in adapter.space for state in live):
        return False
    with suppress(Unseeable):
        if adapter.seeing() is adapter:
            looks = [
                hashable(look) if is_dict else int(np.ravel(look)[0] - axes[1][0])
                for look in adapter.observations(live)
            ]
            return (not is_dict or all(look in table for look in looks)) and any(
                look != keys[state] and hashable(table[look]) != hashable(table[keys[state]])
                for state, look in zip(live, looks, strict=True)
            )
    return False


def _entries(agent: Any) -> Any:
    return agent.policy if isinstance(agent, Solution | AverageSolution | SoftSolution) else agent


def _shape(table: Any) -> tuple[int, ...]:
    return (
        tuple(table.shape) if hasattr(table, "shape") else np.shape(plain(table, "the policy", masked=np.nan))
    )


def _is_like_the_map(adapter: Adapter, shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and adapter.board is not None and shape[:2] == adapter.board.looks.shape


def _by_name(adapter: Adapter, agent: Mapping[Any, Any]) -> dict[Any, Any]:
    """The entry for what each live state shows, under the name of that state."""
    mdp, entries = adapter.dynamics, {hashable(key): entry for key, entry in agent.items()}
    live = np.flatnonzero(mdp.live).tolist()
    looks = zip(live, map(hashable, adapter.observations(live)), strict=True)
    found = {mdp.states[state]: entries[look] for state, look in looks if look in entries}
    return defaultdict(agent.default_factory, found) if isinstance(agent, defaultdict) else found


def _axes(space: object) -> tuple[tuple[int, ...], Any] | None:
    """The shape of an array with an entry for each observation, and the observation at its first entry."""
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist()), space.start.ravel()
    parts = space.spaces if isinstance(space, spaces.Tuple) else [space]
    counted = [part for part in parts if isinstance(part, spaces.Discrete)]
    if len(counted) < len(parts):
        return None
    return tuple(int(part.n) for part in counted), [int(part.start) for part in counted]
