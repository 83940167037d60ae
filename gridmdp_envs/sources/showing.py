"""What an environment would show an agent in given states, through private copies of its wrappers."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import islice
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from gridmdp_envs.model.arrays import Bools
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import Copier
from gridmdp_envs.sources.generators import watching_generators
from gridmdp_envs.sources.source import Source
from gridmdp_envs.sources.tabulation.branching import Forbidden, Unlistable
from gridmdp_envs.sources.tabulation.clock import TimeMatters
from gridmdp_envs.sources.tabulation.values import hashable

_Item = TypeVar("_Item")

_STATES_PROBED = 8


class Unseeable(ValueError):
    """What a wrapper shows is no fixed function of the model's state."""

    def __init__(self, culprits: Sequence[object], why: str = "") -> None:
        names = " or ".join(type(layer).__name__ for layer in culprits)
        super().__init__(
            f"what {names} shows cannot be worked out from the state{f' ({why})' * bool(why)}, so an agent"
            " that reads it cannot be scored exactly. Pass the policy as an array over states, or use"
            " RecordRegret"
        )


class Showing:
    """The observations of a `source` that was read from the layers `core`, inside the wrappers `outer`,
    inside the layers of a `vector` environment. Each call copies the wrappers as they are then.
    """

    def __init__(
        self, source: Source, core: Sequence[Any], outer: Sequence[Any], vector: Sequence[Any]
    ) -> None:
        self._source, self._core, self._outer, self._vector = source, core, outer, vector
        self._normalizers = wrappers.normalizers([*outer, *core])
        self.filters = [layer for layer in (*vector[:-1], *outer) if wrappers.changes_observations(layer)]

    def observations(self, states: Sequence[int]) -> Iterator[Any]:
        """The observation of each state, made as it is read."""
        if not self.filters:
            return (visit.observation for visit in self._source.visit(self._core, states, False))
        return self._through_vector(shown for _, _, shown in self._through_wrappers(states, False))

    def masks(self, states: Sequence[int]) -> Bools:
        """`(len(states), A)`: what the environment's method `action_masks` returns in each state."""
        return np.array([_mask(env) for _, env, _ in self._through_wrappers(states, False)], bool)

    def review(self, states: Sequence[int], masks: bool) -> bool:
        """Whether two of `states` look the same. Raises `Unseeable` unless each always looks one way."""
        if self._source.shows_all and not self.filters and not masks:
            return False
        if unknown := [layer for layer in self.filters if not wrappers.is_filter(layer)]:
            raise Unseeable(unknown)
        culprits = self.filters or [(*self._outer, *self._core)[0]]
        looks: dict[int, int] = {}
        try:
            with watching_generators(self.filters) as restore_generators:
                for state, env, observation in self._through_wrappers(states, True):
                    look = hash((hashable(observation), hashable(_mask(env)) if masks else None))
                    if looks.setdefault(state, look) != look:
                        raise Unlistable("it shows more than the model's state")
                probed = list(states[:: 1 + len(states) // _STATES_PROBED])
                forwards, backwards = ([*self._looks(order)] for order in (probed, probed[::-1]))
                if restore_generators() or forwards != backwards[::-1]:
                    raise Unlistable("it has a memory or noise")
                if self._vector[1:] and len(set(map(hash, self._looks(states)))) < len(looks):
                    return True
        except TimeMatters as error:
            raise Unseeable(culprits, "it reads the time") from error
        except (Unlistable, Exception) as error:
            raise Unseeable(culprits, str(error)) from error
        return len(set(looks.values())) < len(looks)

    def _looks(self, states: Sequence[int]) -> Iterator[Hashable]:
        return map(hashable, self.observations(states))

    def _through_wrappers(self, states: Sequence[int], thorough: bool) -> Iterator[tuple[int, Any, Any]]:
        """Each state, a copy of the whole single environment in it, and its observation."""
        left_out = [*self._normalizers, *filter(wrappers.is_bystander, self._outer)]
        stacks: dict[int, tuple[Any, list[Any]]] = {}
        for state, placed, observation in self._source.visit(self._core, states, thorough):
            if id(placed) not in stacks:
                copier = Copier(lambda _: Forbidden())
                copier.copies.update(zip(map(id, self._core), placed, strict=True))
                copies = copier.chain([*self._outer, *self._core], left_out)
                pairs = zip(self._outer, copies, strict=False)
                stacks[id(placed)] = copies[0], [copy for layer, copy in pairs if layer in self.filters]
            env, filters = stacks[id(placed)]
            for layer in reversed(filters):
                observation = layer.observation(observation)
            yield state, env, observation

    def _through_vector(self, observations: Iterator[Any]) -> Iterator[Any]:
        if any(layer in self.filters for layer in self._vector):
            copier = Copier(lambda _: Forbidden())
            copier.copies[id(self._vector[-1])] = _Hollow(self._vector[-1])
            copies = copier.chain(self._vector, [v for v in self._vector[:-1] if v not in self.filters])
            for layer, copy in reversed(list(zip(self._vector, copies, strict=True))):
                if layer in self.filters:
                    observations = _in_batches(observations, copy)
        return observations


class _Hollow(VectorEnv[Any, Any, Any]):
    """The spaces of a vector environment, and none of its state."""

    def __init__(self, vector: VectorEnv[Any, Any, Any]) -> None:
        self.num_envs, self.metadata = vector.num_envs, vector.metadata
        self.observation_space = vector.observation_space
        self.single_observation_space = vector.single_observation_space
        self.action_space, self.single_action_space = vector.action_space, vector.single_action_space


def chunks(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """`items` in lists of `size`; the last may be shorter."""
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def stacked(space: gym.Space[Any], observations: list[Any]) -> Any:
    """One batch of `observations`, as a vector environment would hold it."""
    batch: Any = create_empty_array(space, len(observations))
    first = observations[0]
    if isinstance(batch, np.ndarray) and not np.can_cast(np.asarray(first).dtype, batch.dtype, "same_kind"):
        return np.stack(observations)  # a wrapper that scales integers may leave their space as it was
    return concatenate(space, observations, batch)


def _in_batches(observations: Iterator[Any], layer: Any) -> Iterator[Any]:
    """A vector wrapper takes only whole batches."""
    for chunk in chunks(observations, layer.num_envs):
        batch = stacked(layer.env.single_observation_space, chunk + chunk[:1] * (layer.num_envs - len(chunk)))
        yield from islice(iterate(layer.observation_space, deepcopy(layer.observations(batch))), len(chunk))


def _mask(env: Any) -> Any:
    return np.array(env.get_wrapper_attr("action_masks")(), bool)
