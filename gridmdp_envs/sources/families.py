"""Reading one environment: which of its layers make the model, and which family they belong to."""

from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
from gymnasium.vector import VectorEnv

from gridmdp_envs.model import MDP
from gridmdp_envs.sources import legacy, wrappers
from gridmdp_envs.sources.blackjack import Blackjack
from gridmdp_envs.sources.ours import Ours
from gridmdp_envs.sources.source import Options, Source, Visit
from gridmdp_envs.sources.tabulation.job import job_for
from gridmdp_envs.sources.tabulation.tabulated import Tabulated
from gridmdp_envs.sources.toy_text import ToyText

Memory: TypeAlias = MutableMapping[Any, Source]


class Reading(NamedTuple):
    """The `source` of a model, the `core` of layers that it describes, and the `outer` wrappers."""

    outer: list[Any]
    core: list[Any]
    source: Source
    discount: float | None

    @property
    def time_limit(self) -> int | None:
        """The steps after which an episode is truncated, or `None`."""
        return min(filter(None, (self.source.time_limit, wrappers.time_limit(self.outer))), default=None)


def read(problem: Any, options: Options, memory: Memory | None, like: Source | None = None) -> Reading:
    """Read a model, a single environment or a vector one of ours. It may turn out to be `like` another.

    `memory` keeps the models of toy-text environments, which serve again for as long as they are right.
    """
    if isinstance(problem, MDP):
        return Reading([], [], _Bare(problem), problem.gamma)
    outer, core = split(problem, options.whole)
    base, inner = core[-1], getattr(core[-1], "unwrapped", None) or core[-1]
    discount = getattr(inner, "gamma", None) if wrappers.has_own(inner, "P") else None  # else any rate
    is_bare = len(core) == 1 and not (options.seeds or options.state)
    if is_bare and Ours.reads(base):
        return Reading(outer, core, Ours(base), discount)
    if family := is_bare and next((family for family in (ToyText, Blackjack) if family.reads(base)), None):
        source = like if memory is None else memory.get(base, like)
        if not (isinstance(source, family) and source.describes(core)):
            source = family(base)
        if memory is not None:
            memory[base] = source
        return Reading(outer, core, source, discount)
    if like is not None and like.describes(core):
        return Reading(outer, core, like, discount)
    if not isinstance(base, gym.Env | VectorEnv) or (is_bare and legacy.has_only_a_table(base)):
        converted = legacy.as_environment(base)
        if isinstance(converted, MDP):
            return Reading(outer, core, _Bare(converted), discount)
        core = [converted]
    return Reading(outer, core, Tabulated(job_for(outer, core, options)), discount)


def split(env: Any, whole: bool) -> tuple[list[Any], list[Any]]:
    """The outer wrappers that are no part of the model, and all the layers inside them."""
    layers = wrappers.layers_of(env)
    aids = wrappers.normalizers(layers)
    for count, layer in enumerate(layers[:-1]):
        is_outer = wrappers.is_bystander(layer) or (not whole and wrappers.keeps_dynamics(layer))
        if not (is_outer or layer in aids):
            return layers[:count], layers[count:]
    return layers[:-1], layers[-1:]


class _Bare(Source):
    """A model that no running code stands behind."""

    shows_numbers = shows_all = True

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp

    def visit(self, layers: Sequence[Any], states: Sequence[int], thorough: bool) -> Iterator[Visit]:
        return (Visit(state, layers, state) for state in states)

    def locate(self, layers: Sequence[Any]) -> int:
        raise ValueError("a table alone is in no state")

    def describes(self, layers: Sequence[Any]) -> bool:
        return not layers
