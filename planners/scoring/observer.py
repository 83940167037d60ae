"""What an environment would show an agent in any given state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import reduce
from itertools import islice
from math import prod
from typing import Any, TypeAlias, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, VectorEnv, VectorObservationWrapper, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.sources.wrappers import AnyEnv, wrapper_chain
from planners.solvers.problem import Problem

Observation: TypeAlias = Any
_Item = TypeVar("_Item")
_Filter: TypeAlias = "gym.ObservationWrapper[Any, Any, Any] | VectorObservationWrapper"

_NUMBERS_PER_CHUNK = 2**20
_STATES_PROBED = 8
_NOT_FROM_STATE_ALONE = {
    "AddRenderObservation",
    "ArrayConversion",
    "DelayObservation",
    "FrameStackObservation",
    "TimeAwareObservation",
}


class Observer:
    """Shows states as a problem would, through copies of its observation wrappers.

    Attributes:
        space: The space of one observation. A vector environment shows what its first member would.
    """

    def __init__(self, problem: Problem, mdp: MDP) -> None:
        self._source: Any = None
        self._filters: list[_Filter] = []
        self.space: gym.Space[Any] = Discrete(mdp.n_states)
        if isinstance(problem, MDP):
            return
        chain = wrapper_chain(problem)
        self._source, self.space = chain[-1], single_space(problem)
        if not hasattr(self._source, "observe") and single_space(self._source) != Discrete(mdp.n_states):
            raise unseeable(f"the environment {type(self._source).__name__}")
        in_other_process = False
        for layer in chain[:-1]:
            in_other_process |= isinstance(layer, AsyncVectorEnv)
            if not changes_observations(layer):
                continue
            if (
                not isinstance(layer, gym.ObservationWrapper | VectorObservationWrapper)
                or _NOT_FROM_STATE_ALONE.intersection(kind.__name__ for kind in type(layer).__mro__)
                or (in_other_process and hasattr(layer, "update_running_mean"))
            ):
                raise unseeable(f"the wrapper {type(layer).__name__}")
            self._filters.insert(0, _frozen_copy(layer, chain))

    @contextmanager
    def showing(self, states: Ints) -> Iterator[Iterator[Observation]]:
        """The observations of `states`, made as they are read. The environment is put back afterwards.

        A wrapper may read the state from the environment, so `s` follows the state being shown.
        """
        was_placed, state = hasattr(self._source, "s"), getattr(self._source, "s", None)
        try:
            self._refuse_unsteady_filters(states[:_STATES_PROBED])
            yield reduce(_filtered, self._filters, self._unfiltered(states))
        finally:
            if was_placed:
                self._source.s = state
            elif hasattr(self._source, "s"):
                del self._source.s

    def _unfiltered(self, states: Ints) -> Iterator[Observation]:
        observe = getattr(self._source, "observe", np.asarray)
        numbers = 1 if self._source is None else prod(single_space(self._source).shape or ())
        is_single = isinstance(self._source, gym.Env)
        for chunk in chunks(states.tolist(), chunk_size(numbers)):
            batch = observe(np.array(chunk))
            for state, observation in zip(chunk, batch.tolist() if batch.ndim == 1 else batch, strict=True):
                if is_single:
                    self._source.s = state
                yield observation

    def _refuse_unsteady_filters(self, states: Ints) -> None:
        """Noise, a clock or a memory gives itself away when states are shown again in another order."""
        for depth, layer in enumerate(self._filters, 1):
            forwards, backwards = (
                list(map(deepcopy, reduce(_filtered, self._filters[:depth], self._unfiltered(order))))
                for order in (states, states[::-1])
            )
            if not data_equivalence(forwards, backwards[::-1]):
                raise unseeable(f"the wrapper {type(layer).__name__}")


def unseeable(culprit: str) -> ValueError:
    """The error for observations that are no fixed function of the state."""
    return ValueError(
        f"what {culprit} shows cannot be worked out from the state alone, so an agent that reads it cannot"
        " be scored exactly. Pass the policy as an array over states, or use RecordRegret"
    )


def changes_observations(layer: AnyEnv) -> bool:
    """Whether this one layer of a wrapper chain shows something else than the layer inside it."""
    if not isinstance(layer, gym.Wrapper | VectorWrapper):
        return False
    return (
        isinstance(layer, gym.ObservationWrapper | VectorObservationWrapper)
        or layer.observation_space != layer.env.observation_space
        or any(kind.__name__ in _NOT_FROM_STATE_ALONE for kind in type(layer).__mro__)
    )


def single_space(env: AnyEnv) -> gym.Space[Any]:
    """The space of one observation of a single or vector environment."""
    return env.single_observation_space if isinstance(env, VectorEnv) else env.observation_space


def chunk_size(numbers_each: int) -> int:
    """How many items of this size to hold at once."""
    return max(1, _NUMBERS_PER_CHUNK // max(numbers_each, 256))


def chunks(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """`items` in lists of `size`; the last may be shorter."""
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def stacked(space: gym.Space[Any], observations: list[Observation]) -> Any:
    """One batch of `observations`, as a vector environment would hold it."""
    batch: Any = create_empty_array(space, len(observations))
    return concatenate(space, observations, batch)


def _frozen_copy(layer: _Filter, chain: list[AnyEnv]) -> _Filter:
    """A copy of one wrapper, around the same inner environment, that has stopped learning."""
    copy = deepcopy(layer, {id(other): other for other in chain if other is not layer})
    if hasattr(copy, "update_running_mean"):
        copy.update_running_mean = False
    return copy


def _filtered(observations: Iterator[Observation], layer: _Filter) -> Iterator[Observation]:
    if isinstance(layer, gym.ObservationWrapper):
        yield from map(layer.observation, observations)
        return
    for chunk in chunks(observations, layer.num_envs):  # a vector wrapper takes only whole batches
        batch = stacked(single_space(layer.env), chunk + chunk[:1] * (layer.num_envs - len(chunk)))
        yield from islice(iterate(layer.observation_space, layer.observations(batch)), len(chunk))
