"""The kinds of entry in the suite's table: how an id's keywords become a world."""

import difflib
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from gridmdp_envs.grid.checks import as_family, as_shape
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.layers import with_cell_rewards, with_wind
from gridmdp_envs.grid.looks import board_of
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.table import build_mdp
from gridmdp_envs.model import MDP
from gridmdp_envs.observations import view_of
from gridmdp_envs.rendering import Board
from gridmdp_envs.world import World

_KEYWORDS_OF_EVERY_ID = ("reward", "observation", "view", "render_mode")
_RULES_OF_EVERY_GRID = ("gamma", "moves", "slip", "slip_to", "step_reward", "bump_reward")
_LAYERS = {"cell_rewards": with_cell_rewards, "wind": with_wind}


@dataclass(frozen=True, kw_only=True)
class Entry(ABC):
    """One id of the suite.

    Attributes:
        probes: What the problem tests in an agent, in one sentence.
        max_episode_steps: The default time limit.
        reward_threshold: A mean undiscounted return that counts as solved under the default keywords.
    """

    probes: str
    max_episode_steps: int
    reward_threshold: float | None = None

    @property
    @abstractmethod
    def keywords(self) -> tuple[str, ...]:
        """The names that `gym.make` accepts for this id."""

    @abstractmethod
    def _build(self, observation: str, view: int | None, given: dict[str, Any]) -> World: ...

    def world(self, name: str, keywords: dict[str, Any]) -> World:
        """The world that `keywords` describe. A keyword set to `None` keeps its default."""
        for keyword in keywords:
            if keyword not in self.keywords:
                close = difflib.get_close_matches(keyword, self.keywords, n=1, cutoff=0.8)
                hint = f" (did you mean {close[0]!r}?)" if close else ""
                raise TypeError(
                    f"{name} has no keyword {keyword!r}{hint}; it takes {', '.join(self.keywords)}."
                )
        given = {keyword: value for keyword, value in keywords.items() if value is not None}
        reward = given.pop("reward", None)
        world = self._build(given.pop("observation", "state"), given.pop("view", None), given)
        world.mdp = world.mdp.replace(reward=reward)
        return world


@dataclass(frozen=True, kw_only=True)
class Gridworld(Entry):
    """A map and its rules.

    Attributes:
        draw: Makes the map. Its parameters are keywords of the id.
        rules: The default rules.
        adjustable: The rules that have a meaning on this map, beyond those that have one on every map.
    """

    draw: Callable[..., Grid]
    rules: Rules
    adjustable: tuple[str, ...] = ("goal_reward",)

    @property
    def keywords(self) -> tuple[str, ...]:
        """The names that `gym.make` accepts for this id."""
        own = inspect.signature(self.draw).parameters
        return (*own, *_RULES_OF_EVERY_GRID, *self.adjustable, *_LAYERS, *_KEYWORDS_OF_EVERY_ID)

    def _build(self, observation: str, view: int | None, given: dict[str, Any]) -> World:
        changes = {rule.name: given.pop(rule.name) for rule in fields(Rules) if rule.name in given}
        layers = {name: given.pop(name) for name in _LAYERS if name in given}
        grid = self._map_or_family(given)
        for name, layer in layers.items():
            grid = _LAYERS[name](grid, layer)
        rules = replace(self.rules, **{**grid.customary_rules, **changes})
        _refuse_overridden(grid, changes)
        board = board_of(grid, rules)
        shown = view_of(observation, board.n_states, board, view)  # may refuse, so it precedes the slow part
        return World(build_mdp(grid, rules), shown, board, grid, rules)

    def _map_or_family(self, given: dict[str, Any]) -> Grid:
        if "map_seed" in given:
            size = given.get("size", inspect.signature(self.draw).parameters["size"].default)
            if seeds := as_family(given["map_seed"], math.prod(as_shape(size))):
                maps = (self.draw(**given | {"map_seed": seed}) for seed in seeds)
                first = next(maps)
                stack = np.stack([first.symbols, *(grid.symbols for grid in maps)])
                return replace(first, symbols=stack, seeds=seeds)
        return self.draw(**given)


def _refuse_overridden(grid: Grid, changes: dict[str, Any]) -> None:
    """Refuse a reward that the map would pay nowhere, since it has another in its place."""
    if grid.cell_rewards is not None and changes.get("step_reward"):
        raise ValueError("cell_rewards are paid in place of step_reward: add it to them, and leave it out")
    for role in ("goal", "pit"):
        tiles = {symbol: tile for symbol, tile in grid.legend.items() if getattr(tile, role)}
        own = {s for s, tile in tiles.items() if tile.reward is not None and tile.on_leaving == tile.is_exit}
        if own and f"{role}_reward" in changes:
            found = {symbol for symbol in tiles if symbol in grid.symbols}
            if found and found <= own:
                raise ValueError(
                    f"{role}_reward (--{role}-reward) has no use here: each {role} pays the number in its"
                    " cell or its tile's reward, so change that"
                )


@dataclass(frozen=True, kw_only=True)
class Formula(Entry):
    """A problem whose table is written down directly.

    Attributes:
        make: Gives the model and any map. Its parameters are keywords of the id.
    """

    make: Callable[..., tuple[MDP, Board | None]]

    @property
    def keywords(self) -> tuple[str, ...]:
        """The names that `gym.make` accepts for this id."""
        return (*inspect.signature(self.make).parameters, *_KEYWORDS_OF_EVERY_ID)

    def _build(self, observation: str, view: int | None, given: dict[str, Any]) -> World:
        mdp, board = self.make(**given)
        return World(mdp, view_of(observation, mdp.n_states, board, view), board)


def own_model(mdp: object = None, gamma: float | None = None) -> tuple[MDP, None]:
    """Any model that the user brings. It has no map."""
    if not isinstance(mdp, MDP):
        instead = "" if mdp is None else f", not {type(mdp).__name__}"
        raise ValueError(f"pass mdp=, an MDP from MDP.from_arrays or MDP.from_env{instead}")
    return mdp.replace(gamma=gamma), None
