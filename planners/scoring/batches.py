"""Showing an agent many observations at once."""

import pickle
import reprlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.model.given import plain
from gridmdp_envs.model.names import Listed
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.generators import watching_generators
from gridmdp_envs.sources.showing import chunks, stacked
from planners.scoring.callables import SAME_PROBABILITY, is_shown_names, unsteady

_STATES_AT_ONCE, _BYTES_AT_ONCE = 4096, 2**22
_SHARE_REPEATED, _LEAST_REPEATED, _MOST_REPEATED = 1 / 10, 64, 1000
_QUESTIONS_IF_SUSPECT = 10_000
# The size of a batch changes how a network rounds, which moves probabilities a little and flips a few ties.
_BATCH_ROUNDING, _SHARE_FLIPPED = 1e-3, 0.05


@dataclass(frozen=True)
class Batched:
    """A function from a batch of observations to an answer for each."""

    function: Callable[[Any], object]

    def __call__(self, observations: Any) -> object:
        return self.function(observations)


def batches(adapter: Adapter, states: Ints, most: int = _STATES_AT_ONCE) -> Iterator[tuple[Ints, Any]]:
    """`states` in runs of at most `most` and about 4 MiB, each with its observations as one batch."""
    view, shown = adapter.view, adapter.observations(states.tolist())
    first = [next(shown)] if view is None else []
    size = max(1, min(most, _BYTES_AT_ONCE // (len(pickle.dumps(first)) if view is None else view.nbytes)))
    runs = np.split(states, range(size, len(states), size))
    if view is not None:
        return ((run, view(run)) for run in runs)
    return zip(runs, (stacked(adapter.space, run) for run in chunks(chain(first, shown), size)), strict=True)


def probabilities(agent: Batched, adapter: Adapter, states: Ints) -> Floats:
    """The agent's probabilities in `states`. It is asked again about a sample of them, and must agree."""
    count = int(np.clip(_SHARE_REPEATED * len(states), _LEAST_REPEATED, _MOST_REPEATED))
    places = (np.linspace(0, 1, count) ** 2 * (len(states) - 1)).astype(int)  # uneven, so unlike any batch
    sample = states[places]
    with watching_generators([agent.function]) as restore_generators:
        table = _answers(agent, adapter, states)
        again = _answers(agent, adapter, sample)
        moved = _differ(again, table[places], _BATCH_ROUNDING)
        if restore_generators() or moved.any():  # it may still be greedy, as with an epsilon of 0
            for _ in range(_QUESTIONS_IF_SUSPECT // count):
                if (changed := _differ(_answers(agent, adapter, sample), again, SAME_PROBABILITY)).any():
                    raise unsteady(adapter.dynamics, sample[changed.argmax()])
    if len(np.unique(sample[moved])) > max(1, _SHARE_FLIPPED * len(np.unique(sample))):
        raise ValueError(
            f"the agent's answer for {adapter.dynamics.state_name(sample[moved.argmax()])} depends on the"
            " rest of the batch. If it is a network with batch normalisation, call its eval() first"
        )
    return table


def _differ(rows: Floats, others: Floats, tolerance: float) -> Bools:
    return np.asarray((np.abs(rows - others) > tolerance).any(axis=1))


def _answers(agent: Batched, adapter: Adapter, states: Ints) -> Floats:
    mdp, parts = adapter.dynamics, []
    for run, batch in batches(adapter, states):
        try:
            given = agent(list(map(mdp.states.name, run.tolist())) if is_shown_names(adapter) else batch)
        except Exception as error:
            error.add_note(f"raised by the agent when it was shown a batch of {len(run)} observations")
            raise
        parts.append(_rows(adapter, run, given))
    return np.concatenate(parts)


def _rows(adapter: Adapter, states: Ints, given: Any) -> Floats:
    """`(len(states), A)` from an action, or probabilities, for each of `states`."""
    mdp, first, count = adapter.dynamics, adapter.first_action, len(states)
    answer = plain(getattr(given, "probs", given), "the agent's answer")  # `probs` of a distribution
    by_name = adapter.env is None and isinstance(mdp.actions, Listed)
    try:
        if by_name and (
            np.ndim(answer) == 1 if isinstance(answer, np.ndarray) else _are_names(given, adapter)
        ):
            answer = [-1 if (found := mdp.actions.find(name)) is None else found for name in given]
        numbers = np.asarray(answer)
    except ValueError:  # ragged
        numbers = np.empty(())
    is_table = numbers.shape == (count, mdp.n_actions) and (mdp.n_actions > 1 or numbers.dtype.kind == "f")
    if numbers.dtype.kind not in "biuf" or not (is_table or numbers.shape in ((count,), (count, 1))):
        raise ValueError(
            f"for a batch of {count} observations the agent returned {reprlib.repr(given)}, which is neither"
            f" {count} actions nor probabilities of shape ({count}, {mdp.n_actions})"
        )
    if is_table:
        return numbers.astype(float)
    rows: Floats = (numbers.reshape(count, 1) == first + np.arange(mdp.n_actions)).astype(float)
    if rows.sum() < count:
        place = rows.any(axis=1).argmin()
        actions = f"of {mdp.actions!r}" if by_name else f"from {first} to {first + mdp.n_actions - 1}"
        raise ValueError(
            f"for {mdp.state_name(states[place])} the agent returned"
            f" {given[place] if by_name else numbers.item(place)!r}, which is not an action {actions}"
        )
    return rows


def _are_names(given: Any, adapter: Adapter) -> bool:
    """Whether a sequence holds an action for each state, which may be a tuple, and not probabilities."""
    return isinstance(given, list | tuple) and any(
        np.isscalar(one) or adapter.dynamics.actions.find(one) is not None for one in given[:1]
    )
