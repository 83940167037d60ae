"""From PROBLEM and its options to an environment."""

from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from gridmdp_envs import MDP, SUITE, Tile
from gridmdp_envs.rendering import Board, Look
from gridmdp_envs.sources.adapter import Adapter
from planners.app.cli.messages import one_line
from planners.app.cli.options import ARRAYS, Request, check_keywords, flag
from planners.app.cli.progress import working
from planners.app.cli.registry import foreign_problem, registered_id
from planners.files.arrays import read_terrain
from planners.pictures.routes import futility_note
from planners.scoring.flow import fewest_steps
from planners.solvers.problem import adapt

_OWN_MAP = "GridMDP-v0"
_SHORTEST_LIMIT, _STEPS_PER_MOVE = 100, 10


class Loaded(NamedTuple):
    """A problem, ready for use. Pass `mdp.gamma` along with `adapter`, which may have no discount."""

    name: str
    adapter: Adapter
    mdp: MDP

    @property
    def board(self) -> Board | None:
        """The map, if there is one."""
        return self.adapter.board

    @property
    def size(self) -> str:
        """The map's rows and columns, or the number of states."""
        if self.board is None:
            return f"{self.mdp.n_states:,} states"
        return "{} x {}".format(*self.board.looks.shape)

    @property
    def notes(self) -> list[str]:
        """What a reader must know of its values, in full sentences."""
        return [one_line(note) for note in (futility_note(self.mdp), *self.adapter.notes) if note]

    @property
    def heading(self) -> str:
        """The problem in one line."""
        limit = self.adapter.time_limit
        return (
            f"{self.name}: {self.size}{' cells' if self.board else ''}, {self.mdp.n_actions} actions,"
            f" gamma {self.mdp.gamma:.12g}, {f'time limit {limit:,}' if limit else 'no time limit'}"
        )


def load(request: Request) -> Loaded:
    """The problem that `request` describes. An option that it has no use for is an error."""
    keywords = dict(request.keywords)
    limit = keywords.pop("max_episode_steps", None)
    if limit is not None and not (type(limit) is int and (limit > 0 or limit == -1)):
        raise ValueError(f"--max-episode-steps must be at least 1, or -1 for no limit, not {limit!r}")
    name = registered_id(request.name)
    if name is not None and name not in SUITE:
        adapter = foreign_problem(name, keywords, limit)  # tabulating shows its own progress
    else:
        with working(f"Building {name or request.name}"):
            adapter = adapt(
                _ours(name, name, keywords, limit) if name else _map_file(request.name, keywords, limit)
            )
    try:
        mdp = adapter.mdp(keywords.get("gamma"))
    except ValueError:
        if "gamma" in keywords:
            raise
        raise ValueError(f"{name} has no discount of its own: pass one, such as --gamma 0.99") from None
    return Loaded(one_line(name or request.name), adapter, mdp)


def _ours(name: str, title: str, given: dict[str, Any], limit: int | None) -> gym.Env[Any, Any]:
    if "mdp" in SUITE[name].keywords:
        raise ValueError(f"{name} takes an MDP built in Python, so the command cannot make it")
    check_keywords(title, given, SUITE[name].keywords)
    keywords = dict(given)
    if "tile" in keywords:
        keywords["tiles"] = {symbol: _tile(given) for symbol, given in keywords.pop("tile").items()}
    files = {array: keywords.pop(array) for array in ARRAYS if isinstance(given.get(array), str)}
    if "heights" in files:  # first, since they may set the map's shape
        keywords["heights"] = read_terrain(files.pop("heights"))

    def fits(array: str, *shape: int) -> bool:
        rows, columns = gym.make(name, **keywords).get_wrapper_attr("board").looks.shape
        return shape == (rows, columns) or (array == "wind" and shape in ((1, columns), (columns, 2)))

    keywords |= {array: read_terrain(file, partial(fits, array)) for array, file in files.items()}
    env = gym.make(name, max_episode_steps=limit, **keywords)
    board = env.get_wrapper_attr("board")
    for keyword, look in (("goal_reward", Look.GOAL), ("pit_reward", Look.PIT)):
        if keyword in keywords and look not in (board.scenes or board).looks:
            raise ValueError(f"{title} has no {look.name.lower()}, so it has no use for {flag(keyword)}")
    if absent := [
        symbol for symbol in keywords.get("tiles", ()) if len(symbol) == 1 and symbol not in board.symbols
    ]:
        raise ValueError(f"{title} has no cell marked {absent[0]!r}, so it has no use for that --tile")
    return env


def _map_file(path: str, keywords: dict[str, Any], limit: int | None) -> gym.Env[Any, Any]:
    check_keywords("a map file", keywords, [k for k in SUITE[_OWN_MAP].keywords if "layout" not in k])
    env = _ours(_OWN_MAP, path, keywords | {"layout_file": path}, limit or -1)
    if limit is not None:
        return env
    # The sides alone would be far too little for a map that winds, such as a maze.
    moves = fewest_steps(env.get_wrapper_attr("mdp"))
    longest = max(sum(env.get_wrapper_attr("shape")), int(moves[np.isfinite(moves)].max(initial=0)))
    return gym.wrappers.TimeLimit(env, max(_SHORTEST_LIMIT, _STEPS_PER_MOVE * longest))


def _tile(given: dict[str, Any]) -> Tile:
    known = [field.name for field in fields(Tile)]
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"--tile has no field {unknown[0]!r}; it has {', '.join(known)}")
    return Tile(**given)
