"""Reading environments that publish Gymnasium's toy-text `P`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridmdp_envs.model.names import Cells, Listed
from gridmdp_envs.sources.table import read_P

_TAXI_STANDS = ("red", "green", "yellow", "blue")


def check_supported(env: Any) -> None:
    """Refuse an environment that has no `P`, or is known not to follow it."""
    if not hasattr(env, "P"):
        raise TypeError(f"{type(env).__name__} does not publish its model: it has no attribute P")
    if getattr(env, "fickle_passenger", False):
        raise ValueError("with fickle_passenger=True, Taxi's step does not follow its P")


def read(env: Any) -> dict[str, Any]:
    """The arguments of `MDP`, but for the discount."""
    n_actions = int(getattr(env.action_space, "n", 0)) or None
    return {**read_P(env.P, n_actions), "initial": _initial(env), **_names_and_goals(env)}


class Snapshot:
    """A copy of an environment's model, to tell quickly whether it has been edited since."""

    def __init__(self, env: Any) -> None:
        self._P = _copy_containers(env.P)
        self._initial = np.array(_initial(env))

    def matches(self, env: Any) -> bool:
        """Whether `env` still has the model that was copied."""
        try:
            same = bool(self._P == env.P)
        except ValueError:  # it holds arrays, which do not compare as a whole
            return False
        return same and np.array_equal(self._initial, _initial(env))


def _copy_containers(item: Any) -> Any:
    """Like `deepcopy`, but tuples are shared, so that comparing them is a check of identity."""
    if isinstance(item, Mapping):
        return {key: _copy_containers(value) for key, value in item.items()}
    if isinstance(item, list):
        return [_copy_containers(value) for value in item]
    return item.copy() if isinstance(item, np.ndarray) else item


def _initial(env: Any) -> Any:
    return getattr(env, "initial_state_distrib", getattr(env, "isd", None))


def _names_and_goals(env: Any) -> dict[str, Any]:
    """What we know of Gymnasium's own environments. Any other's goals are never guessed."""
    kinds = {kind.__name__ for kind in type(env).__mro__ if kind.__module__.startswith("gymnasium.")}
    if "FrozenLakeEnv" in kinds:
        return {
            "goals": env.desc.ravel() == b"G",
            "actions": ("left", "down", "right", "up"),
            "states": Cells(env.nrow, env.ncol),
        }
    if "CliffWalkingEnv" in kinds:
        return {
            "goals": [len(env.P) - 1],
            "actions": ("up", "right", "down", "left"),
            "states": Cells(*env.shape),
        }
    if "TaxiEnv" in kinds:
        return {
            "goals": [env.encode(*cell, stand, stand) for stand, cell in enumerate(env.locs)],
            "actions": ("south", "north", "east", "west", "pickup", "dropoff"),
            "states": _TaxiStates(np.ndindex(5, 5, 5, 4)),
        }
    return {}


class _TaxiStates(Listed):
    """`(row, column, passenger, destination)`, as Taxi's `decode` gives them."""

    def words(self, name: Any) -> str:
        row, column, passenger, destination = name
        where = "aboard" if passenger == len(_TAXI_STANDS) else f"at {_TAXI_STANDS[passenger]}"
        return f"taxi at ({row}, {column}), passenger {where}, bound for {_TAXI_STANDS[destination]}"
