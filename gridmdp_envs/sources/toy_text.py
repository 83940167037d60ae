"""Gymnasium's FrozenLake, CliffWalking and Taxi, whose `step` is known to follow their `P`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from numpy.typing import NDArray

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools
from gridmdp_envs.model.names import Cells, Listed, Names
from gridmdp_envs.rendering import Board
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import SCALARS, shallow_copy
from gridmdp_envs.sources.painters import OwnPictures, Twin, own_picture
from gridmdp_envs.sources.source import Source, Visit
from gridmdp_envs.sources.table import read_P
from gridmdp_envs.sources.tabulation.branching import Forbidden, Unlistable

_TAXI_STANDS = ("red", "green", "yellow", "blue")
_MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Outline(NamedTuple):
    """What the values of an environment's attribute `s` mean, whatever its dynamics are."""

    states: Names
    actions: Sequence[Any] | None
    goals: Bools | None
    board: Board | None


def outline_of(env: Any) -> Outline | None:
    """The outline of one of the three, or of a subclass. Any other environment's goals are never guessed."""
    if isinstance(env, FrozenLakeEnv):
        return _of_map(np.char.replace(np.asarray(env.desc, str), "F", "."), ("left", "down", "right", "up"))
    if isinstance(env, CliffWalkingEnv):
        symbols = np.full(env.shape, ".")
        symbols[-1] = ["S", *"C" * (env.shape[1] - 2), "G"]
        return _of_map(symbols, ("up", "right", "down", "left"))
    if isinstance(env, TaxiEnv):
        goals = np.zeros((5, 5, 5, 4), bool)
        for stand, cell in enumerate(env.locs):
            goals[*cell, stand, stand] = True
        actions = "south", "north", "east", "west", "pickup", "dropoff"
        return Outline(_TaxiStates(np.ndindex(goals.shape)), actions, goals.ravel(), None)
    return None


def _of_map(symbols: NDArray[np.str_], actions: tuple[str, ...]) -> Outline:
    board = Board.of_symbols(symbols, [_MOVES[action] for action in actions])
    return Outline(Cells(*symbols.shape), actions, symbols.ravel() == "G", board)


class _TaxiStates(Listed):
    """`(row, column, passenger, destination)`, as Taxi's `decode` gives them."""

    def words(self, name: Any) -> str:
        row, column, passenger, destination = name
        where = "aboard" if passenger == len(_TAXI_STANDS) else f"at {_TAXI_STANDS[passenger]}"
        return f"taxi at ({row}, {column}), passenger {where}, bound for {_TAXI_STANDS[destination]}"


class ToyText(Source):
    """One of the three, with none of its code overridden. Its `P` and its start may have been edited."""

    shows_numbers = shows_all = True

    def __init__(self, env: Any) -> None:
        outline = outline_of(env)
        assert outline is not None
        names: dict[str, Any] = {"states": outline.states, "actions": outline.actions}
        table = read_P(env.P, len(outline.actions or ())) | names
        self.mdp = MDP(**table, gamma=1, initial=env.initial_state_distrib, goals=outline.goals)
        self.board = outline.board
        self.painter = OwnPictures(
            shallow_copy(env, lastaction=None, window=None, window_surface=None), _place
        )
        self._P, self._rest = _copy_table(env.P), _rest(env)

    @staticmethod
    def reads(env: Any) -> bool:
        """Whether `env` is of this family."""
        is_known = any(wrappers.follows(env, kind) for kind in (FrozenLakeEnv, TaxiEnv, CliffWalkingEnv))
        return is_known and not vars(env).get("fickle_passenger") and len(env.P) == env.observation_space.n

    def visit(self, layers: Sequence[Any], states: Sequence[int], thorough: bool) -> Iterator[Visit]:
        placed = [shallow_copy(layers[0])]
        placed[0].__class__ = _without_history(layers[0].__class__)
        placed[0].np_random = Forbidden()
        for state in states:
            placed[0].s = state
            yield Visit(state, placed, state)

    def locate(self, layers: Sequence[Any]) -> int:
        return int(layers[0].s)

    def describes(self, layers: Sequence[Any]) -> bool:
        env = layers[0]
        try:
            return len(layers) == 1 and self.reads(env) and self._rest == _rest(env) and self._P == env.P
        except ValueError:  # its `P` holds arrays, which do not compare as a whole
            return False

    def twin(self, layers: Sequence[Any]) -> Twin:
        """A copy, whose seeded episodes are the environment's own. Only Taxi's text says more than ours."""
        env = shallow_copy(layers[0], render_mode=None, window=None, window_surface=None)
        modes = ("rgb_array", "ansi") if isinstance(env, TaxiEnv) else ("rgb_array",)
        return Twin(env, lambda mode: own_picture(env, mode) if mode in modes else None)


def _place(env: Any, state: int) -> None:
    env.s = state


def _rest(env: Any) -> object:
    """All but `P` that the model depends on."""
    start, desc = (np.asarray(vars(env).get(name, 0)) for name in ("initial_state_distrib", "desc"))
    return type(env), start.tobytes(), desc.tobytes()


def _copy_table(P: Any) -> Any:
    """A copy to compare with. One laid out as Gymnasium's is made without a call for each outcome."""
    if type(P) is dict and {*map(type, P.values())} == {dict}:
        rows = [*chain.from_iterable(map(dict.values, P.values()))]
        outcomes = [*chain.from_iterable(rows)] if {*map(type, rows)} == {list} else []
        if {*map(type, outcomes)} == {tuple} and SCALARS.issuperset(map(type, chain.from_iterable(outcomes))):
            return {state: {action: [*row] for action, row in its.items()} for state, its in P.items()}
    return _copy_containers(P)


def _copy_containers(item: Any) -> Any:
    """Like `deepcopy`, but tuples are shared, so that comparing them is a check of identity."""
    if isinstance(item, Mapping):
        return {key: _copy_containers(value) for key, value in item.items()}
    if isinstance(item, list) or (isinstance(item, tuple) and any(isinstance(x, list) for x in item)):
        return type(item)(map(_copy_containers, item))
    return item.copy() if isinstance(item, np.ndarray) else item


@cache
def _without_history(kind: type) -> type:
    """The same class, but for raising if a wrapper asks for more than the state."""

    def refuse(_: object) -> NoReturn:
        raise Unlistable("it reads the last action")

    return type(kind.__name__, (kind,), {"lastaction": property(refuse)})
