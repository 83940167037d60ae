"""A private copy of an environment that takes any action from any state, under every sequence of draws."""

import math
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import gymnasium as gym
import numpy as np

from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import GENERATORS, snapshot, spaces_in
from gridmdp_envs.sources.tabulation.attributes import Attributes, Findings, Saved, contents
from gridmdp_envs.sources.tabulation.branching import Forbidden, Unlistable
from gridmdp_envs.sources.tabulation.clock import Clock, TimeMatters
from gridmdp_envs.sources.tabulation.draws import Draws
from gridmdp_envs.sources.tabulation.job import Job
from gridmdp_envs.sources.tabulation.values import hashable

RESETS_SAMPLED = 3000
_FROM_A_COUNT = TypeError, AttributeError, AssertionError, IndexError  # it is not an int in every way
_STALE = "it draws from a generator that reset seeds by itself, where it should pass on its argument seed"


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
        self.owners = [(labels[id(one)], one) for _, one in owners_in([self.env]) if id(one) in labels]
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
        samples = 1 if job.seeds else RESETS_SAMPLED
        starts = [
            (probability / len(seeds), replay, arrival)
            for seed in seeds
            for probability, arrival in replay._branches(partial(begin, seed), samples)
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
        if self.findings.clocks and isinstance(error, _FROM_A_COUNT):
            raise TimeMatters

    def place(self, arrival: Arrival) -> Any:
        """Put the copy into a state, and return a new copy of what it shows there."""
        self.attributes.loader(arrival.saved)()
        return snapshot(arrival.observation)

    def look(self, arrival: Arrival) -> Hashable:
        """What the environment shows in a state, hashable."""
        return arrival.look

    def describe(self, owners: Sequence[tuple[str, Any]]) -> tuple[Hashable, ...]:
        """The state of this copy, or of the user's own environment, in a form that the two share."""
        by_label, slots = dict(owners), self.attributes.slots
        return tuple(hashable(getattr(by_label[owner], name, None)) for owner, name in slots)

    def settings(self, label: str, owner: object, owners: Container[int]) -> Hashable:
        """All that an owner holds but the state and other `owners`."""
        moving = {name for its, name in (*self.findings.varying, *self.findings.clocks) if its == label}
        return contents(owner, moving, owners)

    def finish(self) -> None:
        """Make the last check. From now on the copy only shows states."""
        self.attributes.check(after_step=True, everything=True)

    def _is_cut_off(self, first: Branches, load: Callable[[], None], action: int) -> bool:
        """Whether, at the clock's present time, the episode is truncated. Nothing else may depend on time."""
        later = self._outcomes_now(load, action)
        cut_off = all(to.truncated or to.terminated for _, to in later)
        before, after = (
            [(p, to.key, to.look, to.reward, to.terminated, cut_off or to.truncated) for p, to in branches]
            for branches in (first, later)
        )
        if before != after:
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
            raise Refusal(f"state= returned {name!r}, which is not hashable: return a tuple") from None
        return name

    def _stand_in(self, generator: object) -> object:
        if isinstance(generator, np.random.Generator):
            return self.draws
        return Forbidden(f"it draws from a {type(generator).__name__} of its own, not from self.np_random")

    def _lend_draws(self, must_be_fresh: bool = False) -> bool:
        """Replace real generators by stand-ins, and tell whether one of them had been drawn from."""
        used, owners = False, [] if self.job.samples else [owner for _, owner in self.owners]
        for space in spaces_in(value for owner in owners[:] for value in vars(owner).values()):
            own = vars(space).get("_np_random")  # a reset may have made the space, or seeded it
            if own is None or isinstance(space, gym.spaces.Tuple | gym.spaces.Dict):  # only their parts draw
                vars(space)["_np_random"] = self.draws
            elif own is not self.draws:
                owners.append(space)
        for owner in owners:
            stand_ins: dict[str, Any] = {n: v for n, v in vars(owner).items() if isinstance(v, GENERATORS)}
            for name, value in stand_ins.items():
                bits: Any = getattr(value, "bit_generator", None)
                used |= bits is None or hashable(bits.state) != hashable(type(bits)(bits.seed_seq).state)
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
