"""Reading environments that publish Gymnasium's toy-text `P`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gridmdp_envs.model.outcomes import Outcomes, with_unavailable_actions

_TAXI_STANDS = ("red", "green", "yellow", "blue")


def cell_name(width: int, state: int) -> str:
    """A state of a grid `width` cells wide, in words."""
    return f"cell {divmod(state, width)}"


def check_supported(env: Any) -> None:
    """Refuse an environment that has no `P`, or is known not to follow it."""
    if not hasattr(env, "P"):
        raise TypeError(f"{type(env).__name__} does not publish its model: it has no attribute P")
    if getattr(env, "fickle_passenger", False):
        raise ValueError("with fickle_passenger=True, Taxi's step does not follow its P")


def read(env: Any) -> dict[str, Any]:
    """The arguments of `MDP`, but for the discount."""
    P, n_states = env.P, len(env.P)
    if not n_states:
        raise ValueError("P has no states")
    n_actions = int(getattr(env.action_space, "n", 0)) or len(P[0])
    offsets, listed = [0], []
    for state in range(n_states):
        actions = _actions(P, state, n_actions)
        for action in range(n_actions):
            outcomes = actions.get(action, ())
            try:
                row = [(float(p), float(to), float(r), float(end)) for p, to, r, end in outcomes]
            except (TypeError, ValueError):
                raise ValueError(
                    f"state {state}, action {action}: expected a list of"
                    f" (probability, next_state, reward, terminated), not {outcomes!r}"
                ) from None
            listed += row or [(1.0, state, -np.inf, False)]
            offsets.append(len(listed))
    probability, next_state, reward, terminated = np.array(listed).T
    table = Outcomes(np.array(offsets), probability, next_state, reward, terminated != 0)
    return {
        "outcomes": with_unavailable_actions(table, n_actions),
        "n_actions": n_actions,
        "initial": _initial(env),
        **_names_and_goals(env),
    }


def _actions(P: Any, state: int, n_actions: int) -> Mapping[int, Any]:
    """`P[state]` as a dict."""
    if isinstance(P, Mapping) and state not in P:
        raise ValueError(f"P has {len(P)} states but no state {state}: they must be numbered from 0")
    actions = P[state] if isinstance(P[state], Mapping) else dict(enumerate(P[state]))
    for action in actions:
        if action not in range(n_actions):
            raise ValueError(f"state {state} has action {action!r}, but actions must be 0..{n_actions - 1}")
    return actions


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
            "action_names": ("left", "down", "right", "up"),
            "state_names": partial(cell_name, env.ncol),
        }
    if "CliffWalkingEnv" in kinds:
        return {
            "goals": [len(env.P) - 1],
            "action_names": ("up", "right", "down", "left"),
            "state_names": partial(cell_name, env.shape[1]),
        }
    if "TaxiEnv" in kinds:
        return {
            "goals": [env.encode(*cell, stand, stand) for stand, cell in enumerate(env.locs)],
            "action_names": ("south", "north", "east", "west", "pickup", "dropoff"),
            "state_names": _taxi_state_name,
        }
    return {}


def _taxi_state_name(state: int) -> str:
    row, column, passenger, destination = map(int, np.unravel_index(state, (5, 5, 5, 4)))
    where = "aboard" if passenger == len(_TAXI_STANDS) else f"at {_TAXI_STANDS[passenger]}"
    return f"taxi at ({row}, {column}), passenger {where}, bound for {_TAXI_STANDS[destination]}"
