"""The action probabilities of an agent that is a function."""

import reprlib
from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.names import Listed
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.generators import watching_generators

_REPEATED_QUESTIONS = 1000  # exploring 1% of the time among four actions escapes once in 2,000 scores
_REPEATS_IF_IT_DRAWS, _QUESTIONS_IF_IT_DRAWS = 20, 100_000
SAME_PROBABILITY = 1e-6
_ROWS_AT_ONCE = 4096
_USUAL_ACTION_TYPES = frozenset({int, np.int64, np.int32, np.int8})


def probabilities(agent: Callable[[Any], object], adapter: Adapter, states: Ints) -> Floats:
    """The agent's probabilities in `states`, which it must give again each time it is asked.

    On an environment it gets observations and gives what `step` takes. On a model whose states or actions
    were given names, it gets and gives those.
    """
    with watching_generators([agent]) as restore_generators:
        table = _steady_answers(agent, adapter, states, max(len(states), _REPEATED_QUESTIONS))
        if restore_generators():  # it may still be greedy, as with an epsilon of 0
            _steady_answers(
                agent, adapter, states, max(_REPEATS_IF_IT_DRAWS * len(states), _QUESTIONS_IF_IT_DRAWS)
            )
    return table


def is_shown_names(adapter: Adapter) -> bool:
    """Whether a function is shown the names of states, in place of observations."""
    return adapter.env is None and type(adapter.dynamics.states) is Listed


def unsteady(mdp: MDP, state: int) -> ValueError:
    """The error for an agent that has changed its answer."""
    return ValueError(
        f"the agent gave different answers for {mdp.state_name(state)}, so it samples or has a memory. Have"
        " it return its action probabilities, or its greedy action; for a Q-table, pass"
        " greedy(q, explore=...)"
    )


def _steady_answers(agent: Callable[[Any], object], adapter: Adapter, states: Ints, repeated: int) -> Floats:
    mdp, questions = adapter.dynamics, np.arange(len(states) + repeated) % len(states)
    shown = (
        map(mdp.states.name, states[questions].tolist())
        if is_shown_names(adapter)
        else adapter.observations(states[questions].tolist())
    )
    first = np.empty((len(states), mdp.n_actions))
    for begin in range(0, len(questions), _ROWS_AT_ONCE):
        asked = questions[begin : begin + _ROWS_AT_ONCE]
        rows = _answers(agent, shown, adapter, states[asked].tolist())
        new = slice(max(0, len(states) - begin))
        first[asked[new]] = rows[new]
        changed = np.abs(rows - first.take(asked, axis=0)) > SAME_PROBABILITY
        if changed.any():
            raise unsteady(mdp, states[asked[changed.any(axis=1).argmax()]])
    return first


def _answers(
    agent: Callable[[Any], object], shown: Iterator[Any], adapter: Adapter, states: list[int]
) -> Floats:
    mdp, first = adapter.dynamics, adapter.first_action
    n_actions, by_name = mdp.n_actions, adapter.env is None and isinstance(mdp.actions, Listed)
    rows = np.zeros((len(states), n_actions))
    certain: list[int] = []  # flat places in `rows`, filled in at once
    for i, observation in enumerate(islice(shown, len(states))):
        try:
            given: Any = agent(observation)
        except Exception as error:
            error.add_note(f"raised by the agent when it was shown {mdp.state_name(states[i])}")
            error.add_note("if it takes many observations at once, pass batched=True")
            raise
        answer: Any = int(given) if type(given) in _USUAL_ACTION_TYPES else _plain(given)
        if by_name and isinstance(given, Hashable) and given in mdp.actions:
            answer = mdp.actions.index(given)
        elif by_name and type(answer) is int:
            answer = mdp.actions.find(answer)
        if type(answer) is int and 0 <= answer - first < n_actions:
            certain.append(i * n_actions + answer - first)
        elif isinstance(answer, list) and len(answer) == n_actions:
            rows[i] = answer
        else:
            actions = f"of {mdp.actions!r}" if by_name else f"from {first} to {first + n_actions - 1}"
            raise ValueError(
                f"for {mdp.state_name(states[i])} the agent returned {reprlib.repr(given)}, which is neither"
                f" an action {actions} nor {n_actions} probabilities"
                + ". Pass the model itself, not its predict"
                * (getattr(agent, "__name__", "") == "predict")
            )
    rows.put(certain, 1)
    return rows


def _plain(answer: Any) -> int | list[float] | None:
    """A whole number or a flat list from a NumPy or PyTorch value, batched or not; otherwise `None`."""
    answer = getattr(answer, "probs", answer)  # a categorical distribution
    try:
        numbers = np.array(answer.tolist() if hasattr(answer, "tolist") else answer)
    except ValueError:  # ragged
        return None
    if numbers.dtype.kind not in "biuf" or numbers.squeeze().ndim > 1:
        return None
    listed: list[float] = numbers.ravel().tolist()
    if len(listed) != 1 or (numbers.ndim and numbers.dtype.kind == "f"):
        return listed
    return int(listed[0]) if float(listed[0]).is_integer() else None
