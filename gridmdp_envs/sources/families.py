"""Reading one environment: which of its layers make the model, and which family they belong to."""

from collections.abc import Callable, Hashable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
from gymnasium.spaces import Discrete
from gymnasium.vector import VectorEnv

from gridmdp_envs.model import MDP
from gridmdp_envs.sources import legacy, wrappers
from gridmdp_envs.sources.blackjack import Blackjack
from gridmdp_envs.sources.ours import Ours
from gridmdp_envs.sources.source import Source, Visit
from gridmdp_envs.sources.tabulation.replay import Job
from gridmdp_envs.sources.tabulation.source import Tabulated
from gridmdp_envs.sources.toy_text import ToyText

Memory: TypeAlias = MutableMapping[Any, Source]


@dataclass(frozen=True)
class Options:
    """How to read an environment.

    Attributes:
        seeds, state, max_states: As `tabulate` takes them.
        initial: A start, for a `P` whose own cannot be worked out.
        whole: Whether what the observation wrappers remember or draw is part of the state.
    """

    seeds: Sequence[int] | None = None
    state: Callable[[Any], Hashable] | None = None
    max_states: int | None = None
    initial: Any = None
    whole: bool = False


class Reading(NamedTuple):
    """The `source` of a model, the `core` of layers that it describes, and the `outer` wrappers."""

    outer: list[Any]
    core: list[Any]
    source: Source
    discount: float | None

    @property
    def time_limit(self) -> int | None:
        """The steps after which an episode is truncated, or `None`."""
        return _least(self.source.time_limit, wrappers.time_limit(self.outer))


def read(problem: Any, options: Options, memory: Memory | None, like: Source | None = None) -> Reading:
    """Read a model, a single environment or a vector one of ours. It may turn out to be `like` another.

    `memory` keeps the models of toy-text environments, which serve again for as long as they are right.
    """
    if isinstance(problem, MDP):
        return Reading([], [], _Bare(problem), problem.gamma)
    outer, core = split(problem, options.whole)
    base, inner = core[-1], getattr(core[-1], "unwrapped", None) or core[-1]
    discount = (
        getattr(inner, "gamma", None) if wrappers.has_own(inner, "P") else None
    )  # else it may be any rate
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
    return Reading(outer, core, Tabulated(_job(outer, core, options), options.initial), discount)


def split(env: Any, whole: bool) -> tuple[list[Any], list[Any]]:
    """The outer wrappers that are no part of the model, and all the layers inside them."""
    layers = wrappers.layers_of(env)
    aids = wrappers.normalizers(layers)
    for count, layer in enumerate(layers[:-1]):
        is_outer = wrappers.is_bystander(layer) or (not whole and wrappers.keeps_dynamics(layer))
        if not (is_outer or layer in aids):
            return layers[:count], layers[count:]
    return layers[:-1], layers[-1:]


def _job(outer: list[Any], core: list[Any], options: Options) -> Job:
    name, space = type(core[-1]).__name__, getattr(core[0], "action_space", None)
    if isinstance(core[-1], VectorEnv):
        raise ValueError(f"the code of the vector environment {name} cannot be checked: pass a single one")
    if not isinstance(space, Discrete):
        raise ValueError(
            f"cannot tabulate {name}: its actions are {space}, not Discrete. If they are finitely many,"
            " number them with an ActionWrapper"
        )
    left_out = [layer for layer in wrappers.normalizers([*outer, *core]) if layer in core]
    for count, layer in enumerate(core[:-1]):
        is_read = isinstance(layer, gym.wrappers.TimeLimit) and any(
            wrappers.reads_truncation(other) for other in core[:count] if other not in left_out
        )
        left_out += [layer] * (wrappers.is_bystander(layer) and not is_read)
    limit = wrappers.time_limit([*outer, *left_out])
    return Job(core, left_out, limit, options.seeds, options.state, options.max_states, options.whole)


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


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
