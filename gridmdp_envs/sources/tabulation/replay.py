"""A private copy of an environment that takes any action from any state, under every sequence of draws."""

import math
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import gymnasium as gym
import numpy as np

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import GENERATORS, Copier, snapshot
from gridmdp_envs.sources.tabulation.attributes import Attributes, Findings, Saved, contents
from gridmdp_envs.sources.tabulation.clock import Clock, TimeMatters
from gridmdp_envs.sources.tabulation.draws import Draws, Forbidden, Unlistable
from gridmdp_envs.sources.tabulation.values import hashable

RESETS_SAMPLED = 3000
_STALE = "a generator that reset seeds by itself, where it should pass on its argument seed"


@dataclass(frozen=True)
class Job:
    """What to tabulate.

    Attributes:
        layers: The user's environment and those inside it, which are only ever read.
        left_out: The wrappers among them that play no part.
        time_limit: That of the wrappers which are left out or lie further outside.
        seeds, state, max_states: As `tabulate` takes them.
        whole: Whether states that look different must stay apart, even if a `P` takes them for one.
        samples: If the draws cannot be listed, how often each action is tried instead; otherwise 0.
    """

    layers: Sequence[Any]
    left_out: Sequence[Any]
    time_limit: int | None
    seeds: Sequence[int] | None = None
    state: Callable[[Any], Hashable] | None = None
    max_states: int | None = None
    whole: bool = False
    samples: int = 0

    @property
    def title(self) -> str:
        """The environment in words."""
        kept = [type(layer).__name__ for layer in self.kept]
        return kept[-1] + (f" under {', '.join(kept[:-1])}" if kept[:-1] else "")

    @property
    def kept(self) -> list[Any]:
        """The layers that are not left out."""
        return [layer for layer in self.layers if layer not in self.left_out]

    @property
    def actions(self) -> range:
        """The actions, as `step` takes them."""
        space = self.layers[0].action_space
        return range(space.start, space.start + space.n)

    def copy(self, for_generator: Callable[[Any], object] | None = None) -> tuple[list[Any], Copier]:
        """A private copy of each layer, which opens no window; and what made them."""
        copier = Copier(for_generator)
        layers = copier.chain(self.layers, self.left_out)
        if isinstance(layers[-1], GridMDPEnv):
            layers[-1].renderer = None
        if vars(layers[-1]).get("render_mode") == "human":
            layers[-1].render_mode = None
        return layers, copier


@dataclass(slots=True)
class Arrival:
    """Where a step or a reset has led, and what it returned.

    Attributes:
        key: Equal for two arrivals in the same state of the varying attributes.
        look: The observation, hashable.
        name: What the user's `state` returns here.
        mask: The actions that the environment says can be taken here, if it says.
        won, decay: Whether the step is known to be a success, and what it pays less with every step.
        seed: That of the reset, if it had one.
    """

    key: tuple[Hashable, ...]
    saved: Saved
    observation: Any
    look: Hashable
    name: Hashable
    mask: Any
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    won: bool = False
    decay: float = 0.0
    seed: int | None = None


Branches: TypeAlias = list[tuple[float, Arrival]]


def owners_in(layers: Sequence[Any]) -> list[tuple[str, Any]]:
    """The objects whose attributes are the state, labelled: the layers, and environments in them."""
    found = list(layers)
    for owner in found:
        held = (value for value in vars(owner).values() if isinstance(value, gym.Env) or _steps(value))
        found += [value for value in held if not any(value is known for known in found)]
    return [(f"{number}:{type(owner).__name__}", owner) for number, owner in enumerate(found)]


def _steps(value: object) -> bool:
    return hasattr(value, "__dict__") and hasattr(type(value), "step") and hasattr(type(value), "reset")


class Replay:
    """One private copy. A family of environments that we know more of has a subclass.

    Attributes:
        layers: The copy of each of the job's layers.
        limit: The time limit that the copy's own step counters set, once a step has shown it.
    """

    steps_checked = 3000  # of real episodes, against the table
    pieces: frozenset[type] = frozenset()  # classes whose objects move about, and are known by identity

    def __init__(self, job: Job, findings: Findings, draws: Draws) -> None:
        self.job, self.findings, self.draws, self.clock = job, findings, draws, Clock()
        self.limit: float | None = None
        self.layers, copier = job.copy(None if job.samples else self._stand_in)
        self.env, self.base = self.layers[0], self.layers[-1]
        labels = {id(copier(owner)): label for label, owner in owners_in(job.layers)}  # the innermost wins
        self.owners = [
            (labels[id(owner)], owner) for _, owner in owners_in([self.env]) if id(owner) in labels
        ]
        self._lend_draws()

    @classmethod
    def expected(cls, layers: Sequence[Any]) -> Findings:
        """What is known of the attributes ahead."""
        return Findings()

    @classmethod
    def starts(cls, job: Job, findings: Findings) -> list[tuple[float, Self, Arrival]]:
        """Every way in which an episode can begin, with its probability and the copy to go on with."""
        replay = cls(job, findings, Draws())
        replay.reset(job.seeds[0] if job.seeds else None)  # some attributes do not exist before
        replay.watch()
        load = replay.attributes.loader(replay.attributes.save())

        def begin(seed: int | None) -> Arrival:
            load()
            observation, info = replay.reset(seed, is_routine=True)
            replay.attributes.check_clocks(0)
            replay.attributes.check(after_step=False, everything=bool(job.seeds))
            return replace(replay.arrival(observation, info), seed=seed)

        seeds: Sequence[Any] = job.seeds or (None,)
        starts = [
            (probability / len(seeds), replay, arrival)
            for seed in seeds
            for probability, arrival in replay._branches(
                partial(begin, seed), 1 if job.seeds else RESETS_SAMPLED
            )
        ]
        replay.attributes.check(after_step=False, everything=True)
        return starts

    def reset(self, seed: int | None, is_routine: bool = False) -> tuple[Any, Any]:
        """Reset the copy, and take the place of any generator that this has made."""
        result = self.env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise ValueError(f"reset must return (observation, info), not {result!r}")
        if self._lend_draws(is_routine and seed is None) and seed is None:
            raise Unlistable("it draws from a generator that it has just made")
        return result

    def watch(self) -> None:
        """Take the attributes as they are now for the fixed ones."""
        self.attributes = Attributes(self.owners, self.findings, self.clock, self.pieces)

    def arrival(self, observation: Any, info: Any) -> Arrival:
        """The state that the copy is in."""
        saved = self.attributes.save()
        name = None if self.job.state is None else self._given_name(self.job.state)
        mask = info.get("action_mask") if type(info) is dict else None
        return Arrival(self.attributes.key(saved), saved, observation, hashable(observation), name, mask)

    def outcomes(self, load: Callable[[], None], action: int) -> Branches:
        """All that `action` can lead to from the state that `load` restores."""
        clock, horizon = self.clock, self.job.time_limit or math.inf
        clock.elapsed, clock.next_change = 0, math.inf
        first = self._outcomes_now(load, action)
        if not self.findings.clocks:
            return first
        limit, goes_on = math.inf, not all(to.terminated or to.truncated for _, to in first)
        while clock.next_change < min(horizon, limit):
            clock.elapsed, clock.next_change = int(clock.next_change), math.inf
            if self._is_cut_off(first, load, action) and goes_on:
                limit = clock.elapsed + 1
        if goes_on:
            if self.limit not in (None, limit):
                raise TimeMatters
            self.limit = limit
        return first

    def explain(self, error: Exception) -> None:
        """Raise, so that the search starts again, if a step may have failed through our own doing."""
        self.attributes.check(after_step=True, everything=True)
        if self.findings.clocks and isinstance(
            error, TypeError | AttributeError | AssertionError | IndexError
        ):
            raise TimeMatters  # a stand-in for a counter is not an int in every way

    def place(self, arrival: Arrival) -> Any:
        """Put the copy into a state, and return a new copy of what it shows there."""
        self.attributes.loader(arrival.saved)()
        return snapshot(arrival.observation)

    def look(self, arrival: Arrival) -> Hashable:
        """What the environment shows in a state, hashable."""
        return arrival.look

    def describe(self, owners: Sequence[tuple[str, Any]]) -> tuple[Hashable, ...]:
        """The state of this copy, or of the user's own environment, in a form that the two share."""
        by_label = dict(owners)
        return tuple(
            hashable(getattr(by_label[slot.owner], slot.name, None)) for slot in self.attributes.slots
        )

    def settings(self, label: str, owner: object, owners: Container[int]) -> Hashable:
        """All that an owner holds but the state and other `owners`."""
        moving = {
            slot.name for slot in (*self.findings.varying, *self.findings.clocks) if slot.owner == label
        }
        return contents(owner, moving, owners)

    def finish(self) -> None:
        """Make the last check. From now on the copy only shows states."""
        self.attributes.check(after_step=True, everything=True)

    def _is_cut_off(self, first: Branches, load: Callable[[], None], action: int) -> bool:
        """Whether, at the clock's present time, the episode is truncated. Nothing else may depend on time."""
        later = self._outcomes_now(load, action)
        before, after = (
            [(p, to.key, to.look, to.reward, to.terminated) for p, to in b] for b in (first, later)
        )
        cut_off = all(to.truncated or to.terminated for _, to in later)
        if before != after or not (
            cut_off or [to.truncated for _, to in later] == [to.truncated for _, to in first]
        ):
            raise TimeMatters
        return cut_off

    def _outcomes_now(self, load: Callable[[], None], action: int) -> Branches:
        return self._branches(lambda: self._step(load, action), self.job.samples)

    def _step(self, load: Callable[[], None], action: int) -> Arrival:
        load()
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.attributes.check(after_step=True)
        arrival = self.arrival(observation, info)
        arrival.reward, arrival.terminated = float(reward), bool(terminated)
        arrival.truncated = bool(truncated) and not terminated
        if not (terminated or truncated):
            self.attributes.check_clocks(1)
        return arrival

    def _branches(self, run: Callable[[], Arrival], samples: int) -> Branches:
        if self.job.samples:
            return [(1 / samples, run()) for _ in range(samples)]
        return self.draws.branches(run)

    def _given_name(self, state: Callable[[Any], Hashable]) -> Hashable:
        name = state(self.env)
        try:
            hash(name)
        except TypeError:
            raise Refusal(
                f"state= returned {name!r}, which is not hashable: return a tuple of plain values"
            ) from None
        return name

    def _stand_in(self, generator: object) -> object:
        if isinstance(generator, np.random.Generator):
            return self.draws
        return Forbidden(f"a {type(generator).__name__} of its own, not from self.np_random")

    def _lend_draws(self, must_be_fresh: bool = False) -> bool:
        """Replace real generators by stand-ins, and tell whether one of them had been drawn from."""
        used = False
        for _, owner in [] if self.job.samples else self.owners:
            stand_ins: dict[str, Any] = {n: v for n, v in vars(owner).items() if isinstance(v, GENERATORS)}
            for name, value in stand_ins.items():
                bits: Any = getattr(value, "bit_generator", None)
                used |= bits is None or _has_drawn(bits)
                is_stale = must_be_fresh and bits is not None and np.max(bits.seed_seq.entropy) < 2**64
                stand_ins[name] = Forbidden(_STALE) if is_stale else self._stand_in(value)
            if isinstance(owner, gym.Env) and len(wrappers.layers_of(owner)) == 1:
                owner.np_random = stand_ins.get("_np_random", self.draws)
            vars(owner).update(stand_ins)
        return used

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "job"}


class Refusal(ValueError):
    """An error of ours, as against one that the environment raises."""


def _has_drawn(bits: Any) -> bool:
    return bool(hashable(bits.state) != hashable(type(bits)(bits.seed_seq).state))
