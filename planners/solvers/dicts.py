"""Policies and Q-tables that are kept by name: dicts, and pandas objects."""

import reprlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.given import is_pandas, plain
from gridmdp_envs.model.names import Cells, Names, Numbers, is_number, place, quoted
from planners.solvers.choices import has_choice

IF_Q_TABLE = "If this is a Q-table, pass planners.greedy(q)"
_IF_NUMBERED = (
    "Where states are named by numbers, a key is a name, but these keys could be the states' positions. If"
    " they are, write each as mdp.states[key]; if not, leave out those that the model lacks"
)

_Rule: TypeAlias = Callable[[Floats], Floats]  # from action values to probabilities
_DEFAULTS_COMPARED = 32  # a default that tosses a coin does not give the same this many times


class _OpenRow(dict[Any, float]):
    """The greedy choice in one state of a Q-table that has a value for the actions it does not list.

    As a dict it shows the choice among those listed. Only a model can tell which others there are.
    """

    q: dict[Any, float]
    default: float
    rule: _Rule


def as_dict(labelled: Any) -> dict[Any, Any]:
    """A Series as `{label: value}`, or a DataFrame as `{row: {column: value}}`, without its gaps."""
    for labels in labelled.axes:
        if labels.has_duplicates:
            raise ValueError(f"the label {quoted(labels[labels.duplicated()][0])} comes more than once")
    if labelled.ndim == 1:
        return dict(labelled.dropna().items())
    rows = zip(labelled.index, labelled.to_numpy().tolist(), labelled.notna().to_numpy(), strict=True)
    actions = labelled.columns.tolist()
    return {
        state: {action: cell for action, cell, there in zip(actions, row, given, strict=True) if there}
        for state, row, given in rows
    }


def greedy_dict(q: Mapping[Any, Any], rule: _Rule) -> dict[Any, Any]:
    """The dict policy that applies `rule` in each state of a dict Q-table."""
    default = _default(q)
    if any(map(_is_value, q.values())) or _is_value(default):
        new_row: Any = dict if default is None else partial(defaultdict, partial(float, default))
        rows: dict[Any, Any] = defaultdict(new_row)
        for pair, value in q.items():
            if not (isinstance(pair, tuple) and len(pair) == 2 and _is_value(value)):
                raise ValueError(
                    "a dict Q-table is {state: {action: q}}, {state: array} or {(state, action): q},"
                    f" but this one holds {quoted(pair)}: {reprlib.repr(value)}"
                )
            rows[pair[0]][pair[1]] = value
        q, default = rows, None if default is None else new_row()
    policy = {state: _greedy_row(state, row, rule) for state, row in q.items()}
    if default is None:
        return policy
    return defaultdict(partial(copy, _greedy_row("by default", default, rule)), policy)


def rows_of(mdp: MDP, policy: Any) -> Floats:
    """A dict or pandas policy as `(S, A)` numbers, not yet checked to be probabilities.

    It may leave out the states that it never reaches, and takes the first available action there.
    """
    table, missing = listed_rows(mdp, policy)
    idle = missing | ~mdp.live
    table[idle, mdp.available[idle].argmax(axis=1)] = 1
    return table


def listed_rows(mdp: MDP, policy: Any, actions: Names | None = None) -> tuple[Floats, Bools]:
    """The rows that such a policy gives, and the `(S,)` live states that it leaves out.

    It calls the actions by the model's names, or by those in `actions`.
    """
    every_key = isinstance(mdp.states, (Cells, Numbers) if is_pandas(policy) else Cells)
    policy, actions = as_dict(policy) if is_pandas(policy) else policy, actions or mdp.actions
    choices, strangers = {}, []
    for key, choice in policy.items():
        if (state := mdp.states.find(key)) is None:
            strangers.append(key)
        elif state in choices:
            raise ValueError(f"the policy lists {mdp.state_name(state)} twice, by name and by number")
        else:
            choices[state] = choice
    # A policy may well cover states that this model lacks, but not if its keys are meant otherwise.
    numbered = bool(strangers) and rows_by_number(mdp, policy, actions) is not None
    if strangers and (every_key or numbered or not choices):
        raise ValueError(
            f"the policy lists {quoted(strangers[0])}, which is not among the states, {mdp.states!r}. "
            + (_IF_NUMBERED if numbered else IF_Q_TABLE)
        )
    note = f". It lists {quoted(strangers[0])}, which is not a state" if strangers else ""
    return _rows(mdp, choices, _default(policy), actions, note)


def rows_by_number(mdp: MDP, policy: Any, actions: Names) -> Floats | None:
    """The rows of a policy if its keys were the numbers of states; `None` if it would then be no policy."""
    policy = as_dict(policy) if is_pandas(policy) else policy
    if all(key in Numbers(mdp.n_states) for key in policy):
        with suppress(ValueError):
            return _rows(mdp, {int(key): policy[key] for key in policy}, _default(policy), actions)[0]
    return None


def _rows(
    mdp: MDP, choices: dict[int, Any], default: Any, actions: Names, note: str = ""
) -> tuple[Floats, Bools]:
    for state, other in mdp.states.stand_ins().items():
        if other in choices:
            choices.setdefault(state, choices[other])

    table, missing = np.zeros(mdp.R.shape), mdp.live.copy()
    for state in np.flatnonzero(mdp.live).tolist():
        missing[state] = not _fill(table[state], choices.get(state, default), mdp, state, actions)
    if missing.any():
        indifferent = missing & ~has_choice(mdp)
        table[indifferent, 0], missing[indifferent] = 1, False
    if missing.any() and (reached := missing & _reached(mdp, table > 0)).any():
        where = mdp.state_name(int(reached.argmax()))
        raise ValueError(f"the policy gives no action for {where}, which it can reach{note}")
    return table, missing


def _fill(row: Floats, choice: Any, mdp: MDP, state: int, actions: Names) -> bool:
    """Write what a policy says for one state into `row`, and tell whether it says anything."""

    def number(action: object) -> int:
        if (found := actions.find(action)) is None:
            raise ValueError(
                f"for {mdp.state_name(state)} the policy gives {reprlib.repr(action)}, which is neither"
                f" one of the actions, {actions!r}, nor {mdp.n_actions} probabilities. {IF_Q_TABLE}"
            )
        return found

    choice = as_dict(choice) if is_pandas(choice) else choice
    if isinstance(choice, _OpenRow):
        row[:] = choice.default
        row[list(map(number, choice.q))] = list(choice.q.values())
        row[:] = choice.rule(np.where(mdp.available[state], row, -np.inf))
    elif isinstance(choice, Mapping):
        for action, probability in choice.items():
            if not _is_value(probability):
                raise TypeError(f"{place(mdp.states[state], action)}: {probability!r} is not a probability")
            if probability:
                row[number(action)] += float(plain(probability, "the policy"))
        return bool(choice)
    elif (action := actions.find(choice)) is not None:
        row[action] = 1
    elif choice is None:
        return False
    else:
        numbers = np.empty(0)
        with suppress(ValueError):  # ragged
            numbers = np.asarray(plain(choice, "the policy", masked=0.0))
        if numbers.shape == row.shape and numbers.dtype.kind in "iufb":
            row[:] = numbers
        else:
            row[number(choice if numbers.shape else numbers.item())] = 1
    return True


def _reached(mdp: MDP, taken: Bools) -> Bools:
    """The states that an episode can be in, if it takes the actions marked in `taken`."""
    table, rows = mdp.outcomes, mdp.outcomes.rows()
    followed = taken.ravel()[rows] & ~table.terminated
    edges = rows[followed] // mdp.n_actions, table.next_state[followed]
    graph = csr_array((np.ones(len(edges[0])), edges), (mdp.n_states, mdp.n_states))
    reached: Bools = dijkstra(graph, indices=np.flatnonzero(mdp.initial), min_only=True) < np.inf
    return reached


def _greedy_row(state: object, row: Any, rule: _Rule) -> Any:
    row = as_dict(row) if is_pandas(row) else row
    named = isinstance(row, Mapping)
    try:
        values = np.asarray(plain([*row.values()] if named else row, "q", masked=-np.inf), float)
    except (TypeError, ValueError):
        values = np.empty(())
    if values.ndim != 1:
        raise ValueError(f"q must give a value for each action, but state {quoted(state)} has {row!r}")
    if np.isnan(values).any():
        action = list(row if named else range(len(values)))[np.isnan(values).argmax()]
        raise ValueError(f"q is NaN in {place(state, action)}")
    chances = rule(values) if len(values) else values
    if not named:
        return chances
    choice = dict(zip(row, chances.tolist(), strict=True))
    if (default := _default(row)) is not None:
        choice = _OpenRow(choice)
        choice.q, choice.default, choice.rule = dict(zip(row, values, strict=True)), float(default), rule
    return choice


def _default(given: Mapping[Any, Any]) -> Any:
    """What a `defaultdict` gives for a key that it lacks, if that is always the same; otherwise `None`."""
    if not isinstance(given, defaultdict) or (make := given.default_factory) is None:
        return None
    made = [make() for _ in range(_DEFAULTS_COMPARED)]
    looks = {repr((dict(one), _default(one)) if isinstance(one, Mapping) else one) for one in made}
    return made[0] if len(looks) == 1 else None


def _is_value(value: object) -> bool:
    return is_number(value) or getattr(value, "ndim", None) == 0
