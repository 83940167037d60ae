"""The model of a function that lists the outcomes of a state and an action."""

import reprlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from struct import Struct
from typing import Any

import numpy as np

from gridmdp_envs.model.names import named, place, quoted
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.model.outcomes import ROUNDED_ZERO, Outcomes
from gridmdp_envs.sources.listing import arranged, in_order, numbers_of, state_names

_OUTCOME = Struct("dqdd")  # packing checks the types, and keeps no Python object for an outcome
_FIELDS = np.dtype([("probability", "f8"), ("to", "i8"), ("reward", "f8"), ("terminated", "f8")])
_NOTHING: Any = object()
_FORM = "(probability, next_state, reward, terminated)"


class _Found(dict[Hashable, int]):
    """States, numbered as they are first looked up."""

    def __init__(self, most: int) -> None:
        self.names: list[Hashable] = []
        self._most = most

    def __missing__(self, state: Hashable) -> int:
        self[state] = number = len(self)
        self.names.append(state)
        if number >= self._most:
            raise _too_many(self._most, state)
        return number


def explore(step: Callable[..., Any], start: Any, actions: Any, max_states: int) -> dict[str, Any]:
    """The arguments of `MDP`, but for the discount and the goals, by a breadth-first search from `start`."""
    most = whole_number("max_states", max_states, 1)
    acting, ending = _Found(most), _Found(most)
    if not isinstance(start, Mapping):
        _check_hashable(start, "start must be a state, or a dict from state to probability: ")
        start = {start: 1.0}
    for state, probability in start.items():
        if probability:
            acting[state]
    if not acting:
        raise ValueError("start gives no state any probability")
    fixed = None if callable(actions) and not isinstance(actions, Iterable) else _fixed_actions(actions)

    pack, packed, bounds, choices = _OUTCOME.pack, bytearray(), [0], []
    for state in acting.names:  # which grows as states are found
        choice = fixed or _actions_in(actions, state)
        choices.append(choice)
        for action in choice:
            outcomes = outcome = _NOTHING
            try:
                outcomes = step(state, action)
                for outcome in outcomes:
                    p, to, reward, terminated = outcome
                    if p > 0.0:
                        packed += pack(p, ending[to] if terminated else acting[to], reward, terminated)
                    elif not p >= -ROUNDED_ZERO:
                        packed += pack(p, 0, 0, 0)  # for the model's own check to refuse
            except Exception as error:
                _explain(error, place(state, action), outcomes, outcome)
                raise
            bounds.append(len(packed))

    states = state_names(acting, [state for state in ending if state not in acting])
    if len(states) > most:
        raise _too_many(most, ending.names[-1])
    read = np.frombuffer(packed, _FIELDS)
    ended, numbers = read["terminated"] != 0, numbers_of(acting.names + ending.names, states)
    next_state = numbers.astype(np.int32)[read["to"] + len(acting) * ended]
    offsets = np.fromiter(bounds, np.int64, len(bounds)) // _OUTCOME.size
    listed = Outcomes(offsets, read["probability"], next_state, read["reward"], ended)

    taken = fixed or list(chain.from_iterable(choices))
    names = named(in_order(dict.fromkeys(taken)))
    row_states = np.repeat(numbers[: len(acting)], list(map(len, choices)))
    row_actions = np.tile(numbers_of(taken, names), len(acting) if fixed else 1)
    return arranged(listed, row_states, row_actions, states, names) | {"initial": start}


def _fixed_actions(actions: Any) -> list[Hashable]:
    if not isinstance(actions, Iterable):
        raise TypeError(f"actions must be a sequence, such as range(4), or a function; not {actions!r}")
    if isinstance(actions, Mapping) and any(isinstance(some, list | set) for some in actions.values()):
        raise TypeError("for a dict from state to actions, pass its .get as actions")
    listed = list(actions)
    if not listed:
        raise ValueError("actions is empty")
    _check_distinct(listed, "actions: ")
    return listed


def _actions_in(actions: Any, state: Hashable) -> list[Hashable]:
    try:
        given = actions(state)
        listed = [] if given is None else list(given)
    except Exception as error:
        error.add_note(f"raised while listing the actions of state {quoted(state)}")
        raise
    if not listed:
        raise ValueError(
            f"state {quoted(state)} has no actions, yet an episode can go on there:"
            " give it one, or mark the outcomes that lead to it as terminated"
        )
    with suppress(TypeError):
        if len(set(listed)) == len(listed):
            return listed
    _check_distinct(listed, f"state {quoted(state)}: ")
    return listed


def _check_distinct(actions: list[Hashable], where: str) -> None:
    for action in actions:
        _check_hashable(action, f"{where}the action ")
    action, times = Counter(actions).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{where}the action {quoted(action)} is listed {times} times")


def _check_hashable(name: object, what: str) -> None:
    try:
        hash(name)
    except TypeError:
        raise TypeError(
            f"{what}{reprlib.repr(name)} is not hashable. Use tuples for lists and arrays, frozensets for"
            " sets, and frozen dataclasses"
        ) from None


def _explain(error: Exception, where: str, outcomes: object, outcome: Any) -> None:
    """Say what is wrong with an outcome. An error from inside the user's own code only gains a note."""
    assert error.__traceback__ is not None
    if error.__traceback__.tb_next is not None or outcomes is _NOTHING:
        error.add_note(f"raised in {where}")
        return
    if outcome is _NOTHING or not isinstance(outcome, tuple | list):
        raise TypeError(
            f"{where}: step must return a list of {_FORM}, or yield them; not {reprlib.repr(outcomes)}"
        ) from None
    if len(outcome) == 4:
        _check_hashable(outcome[1], f"{where}: the next state ")
    raise ValueError(f"{where}: expected {_FORM}, not {reprlib.repr(outcome)}") from None


def _too_many(most: int, last: Hashable) -> ValueError:
    return ValueError(
        f"more than max_states={most:,} states can be reached, such as {reprlib.repr(last)}. If a part of"
        " the state grows without end, cap it; otherwise raise max_states"
    )
