"""MiniGrid. Its own code takes every step; we know how to save its grid, and what its states mean."""

import sys
from collections import Counter
from collections.abc import Callable, Container, Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from gridmdp_envs.model.names import Listed, Names
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import snapshot
from gridmdp_envs.sources.tabulation.attributes import Changed, Findings, Slot, contents
from gridmdp_envs.sources.tabulation.draws import Draws
from gridmdp_envs.sources.tabulation.job import Job
from gridmdp_envs.sources.tabulation.replay import Arrival, Branches, Refusal, Replay
from gridmdp_envs.sources.tabulation.search import State
from gridmdp_envs.sources.tabulation.values import hashable

DECAY_NOTE = (
    "MiniGrid pays less the later a success comes. The returns within the time limit are in its units;"
    " the discounted figures count a success as 1."
)
_DIRECTIONS = ("east", "south", "west", "north")
_ACTIONS = ("left", "right", "forward", "pickup", "drop", "toggle", "done")
_SCENERY = ("Wall", "Floor", "Lava", "Goal")
_LENT = ("step", "gen_obs")  # methods that are replaced during the search
_LOST_BY_THE_LIMIT = 0.9  # a success on step t pays 1 - 0.9 t / max_steps


def is_minigrid(env: object) -> bool:
    """Whether `env` is an unwrapped MiniGrid environment. It cannot be unless the package is loaded."""
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(env, module.MiniGridEnv)


class MiniGridReplay(Replay):
    """One layout. Its grid and the objects on it are owners of attributes, as the environment is.

    Attributes:
        seed: The first seed that gives this layout, or `None`.
        objects: The keys, doors and other things that are not scenery.
    """

    def __init__(self, job: Job, findings: Findings, draws: Draws, seed: int | None) -> None:
        super().__init__(job, findings, draws)
        self.seed, self._first = seed, self.reset(seed)
        base = self.base
        knows_the_time = any(slot.name == "step_count" for slot in findings.varying)
        self._pay = _Pay(base._reward if knows_the_time or not _has_their_reward(base) else None)
        things = [cell for cell in (*base.grid.grid, base.carrying) if cell is not None]
        for thing in things:
            things += [thing.contains] * (thing.contains is not None)
        self.pieces = frozenset({*map(type, things), _Pay})
        self.objects = [one for one in things if type(one).__name__ not in _SCENERY or not _is_theirs(one)]
        changing = {slot.owner for slot in findings.varying}.intersection(_SCENERY)
        owned = dict.fromkeys([*self.objects, *(one for one in things if type(one).__name__ in changing)])
        self.owners += [("Grid", base.grid), *((type(thing).__name__, thing) for thing in owned)]
        layers = [layer for _, layer in self.owners if hasattr(layer, "step")]
        self._is_unmodified = all(_is_theirs(layer) and not _is_patched(layer) for layer in layers)
        is_watched = job.state is not None or any(map(wrappers.reads_observations, layers[:-1]))
        self._sees_later = self._is_unmodified and not is_watched
        if self._is_unmodified:  # it keeps nothing elsewhere, and its real steps are slow
            self.steps_checked = 300
        self._scenery = [] if self._is_unmodified else [one for one in things if one not in owned]
        self._now, self._before = [*map(vars, self._scenery)], [dict(vars(one)) for one in self._scenery]
        self._own = {name: vars(base)[name] for name in _LENT if name in vars(base)}
        base._reward = self._pay  # the one place where MiniGrid works out what a success pays
        if not self._is_unmodified:
            base.step = partial(self._pay.watch, base.step)
        if self._sees_later:  # it takes most of a step's time, and is needed once a state at most
            base.gen_obs = _nothing

    @classmethod
    def expected(cls, layers: Sequence[Any]) -> Findings:
        own = f"{len(layers) - 1}:{type(layers[-1]).__name__}"
        varying = [(own, "agent_pos"), (own, "agent_dir"), (own, "carrying"), ("Grid", "grid")]
        return Findings({Slot(*slot) for slot in varying}, {Slot(own, "step_count"): 1})

    @classmethod
    def starts(cls, job: Job, findings: Findings) -> list[tuple[float, Self, Arrival]]:
        draws, seeds = Draws(), job.seeds or (None,)
        made = [one for seed in seeds for one in draws.branches(partial(cls, job, findings, draws, seed))]
        layouts: dict[Hashable, tuple[Self, Arrival]] = {}
        starts = []
        for probability, replay in made:
            fixed = {id(owner) for _, owner in replay.owners if hasattr(owner, "step")}
            layout = tuple(contents(owner, (), fixed) for _, owner in replay.owners if id(owner) in fixed)
            if layout not in layouts:
                replay.watch()
                observation, info = replay._first
                layouts[layout] = replay, replay.arrival(None if replay._sees_later else observation, info)
                layouts[layout][1].seed = replay.seed
            starts.append((probability / len(seeds), *layouts[layout]))
        return starts

    def place(self, arrival: Arrival) -> Any:
        shown = super().place(arrival)
        if self._sees_later and shown is None:
            arrival.observation = self.base.gen_obs()
            shown = snapshot(arrival.observation)
        return shown

    def look(self, arrival: Arrival) -> Hashable:
        if self._sees_later and arrival.look is None:
            arrival.look = hashable(self.place(arrival))
        return arrival.look

    def describe(self, owners: Sequence[tuple[str, Any]]) -> tuple[Hashable, ...]:
        base = next(owner for _, owner in owners if is_minigrid(owner))
        carried = base.carrying
        layers = {label: owner for label, owner in owners if hasattr(owner, "step")}
        slots = (slot for slot in self.attributes.slots if slot.owner in layers and slot.name != "carrying")
        rest = [hashable(vars(layers[slot.owner]).get(slot.name)) for slot in slots]
        return base.grid.encode().tobytes(), base.mission, carried and carried.encode(), *rest

    def settings(self, label: str, owner: Any, owners: Container[int]) -> Hashable:
        if not is_minigrid(owner):
            return super().settings(label, owner, owners)
        plain = {name: value for name, value in vars(owner).items() if type(value) in (bool, int, float)}
        moving = ("agent_dir", "step_count", "_np_random_seed")
        pay = hashable(owner._reward, stops=owners)
        return ("_reward", pay), *((name, plain[name]) for name in sorted(plain) if name not in moving)

    def finish(self) -> None:
        super().finish()
        for name in _LENT:
            vars(self.base).pop(name, None)
        vars(self.base).update(self._own)

    def _is_cut_off(self, first: Branches, load: Callable[[], None], action: int) -> bool:
        if self._is_unmodified and self.clock.elapsed + 1 == self.base.max_steps:
            return True
        return super()._is_cut_off(first, load, action)

    def _outcomes_now(self, load: Callable[[], None], action: int) -> Branches:
        """A success counts as 1. Replayed with less, it shows what each step that it has taken costs."""
        self._pay.stood_in = False
        branches = super()._outcomes_now(load, action)
        if self._pay.stood_in:
            times = np.unique(np.linspace(1, self.base.max_steps, 5).round())
            paid = []
            for time in times:
                self._pay.amount = 1 - _LOST_BY_THE_LIMIT * time / self.base.max_steps
                paid.append([to.reward for _, to in super()._outcomes_now(load, action)])
            self._pay.amount = 1.0
            for (_, to), rewards in zip(branches, np.transpose(paid), strict=True):
                to.decay = float(to.reward - rewards[-1]) / self.base.max_steps
                if not np.allclose(to.reward - times * to.decay, rewards, 1e-7, 1e-9):
                    raise Refusal(
                        f"the reward of {self.job.title} does not fall evenly with time: change MiniGrid's"
                        " reward only by scaling it, adding to it or replacing it"
                    )
        return branches

    def _step(self, load: Callable[[], None], action: int) -> Arrival:
        pay = self._pay
        pay.is_earned, pay.last = False, 0.0
        arrival = super()._step(load, action)
        if self._scenery:
            self._check_scenery()
        if arrival.terminated:
            under = getattr(self.base.grid.get(*self.base.agent_pos), "type", None)
            arrival.won = pay.is_earned or under == "goal" or (pay.last > 0 and under != "lava")
        elif arrival.truncated:
            arrival.won = pay.is_earned
        return arrival

    def _check_scenery(self) -> None:
        """If a wall, a floor or the like has changed, start again with its kind as owners of attributes."""
        with suppress(ValueError):  # an array has been replaced
            if self._now == self._before:
                return
        for thing, now, before in zip(self._scenery, self._now, self._before, strict=True):
            changed = (name for name in now | before if now.get(name, self) is not before.get(name, self))
            self.findings.varying.update(Slot(type(thing).__name__, name) for name in changed)
        raise Changed


class _Pay:
    """Stands in for the method that works out what a success pays, or with the `real` one only watches it.

    Attributes:
        is_earned: Whether MiniGrid's own code has asked, as it does on a success alone.
        last: What the innermost `step` has paid, if it is watched.
    """

    __slots__ = ("amount", "is_earned", "last", "real", "stood_in")

    def __init__(self, real: Callable[[], float] | None = None) -> None:
        self.amount, self.real, self.last = 1.0, real, 0.0
        self.is_earned = self.stood_in = False

    def __call__(self) -> float:
        self.is_earned |= sys._getframe(1).f_globals.get("__name__", "").startswith("minigrid.")
        self.stood_in = self.real is None
        return self.amount if self.real is None else self.real()

    def watch(self, step: Callable[[Any], Any], action: Any) -> Any:
        """Take a step, and note its reward."""
        result = step(action)
        self.last = float(result[1])
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pay, (self.real,)  # the rest is not state


def _nothing() -> None:
    return None


def _is_theirs(thing: object) -> bool:
    return type(thing).__module__.startswith(("minigrid.", "gymnasium."))


def _is_patched(layer: object) -> bool:
    """Whether an attribute takes the place of a method."""
    return any(callable(getattr(type(layer), name, None)) for name in vars(layer))


def _has_their_reward(env: Any) -> bool:
    """Whether `_reward` is MiniGrid's code, which neither a subclass nor an assignment has replaced."""
    scope = getattr(env._reward, "__globals__", None)
    return scope is vars(sys.modules["minigrid.minigrid_env"]) and env._reward.__self__ is env


def reseeding_advice(layers: Sequence[Any]) -> str | None:
    """The way out where MiniGrid's `ReseedWrapper` chooses the seeds, so that ours have no effect."""
    kind = getattr(sys.modules.get("minigrid.wrappers"), "ReseedWrapper", ())
    advice = (
        "ReseedWrapper ignores the seed of reset: leave it out, and pass its seeds to gridmdp_envs.tabulate"
    )
    return advice if any(isinstance(layer, kind) for layer in layers) else None


class MiniGridState(NamedTuple):
    """The name of a state.

    Attributes:
        position: `(x, y)`, as MiniGrid counts: the column first.
        direction: From 0 for east, clockwise.
        carrying: What the agent holds, such as `"key"`, or `None`.
        changes: How the other objects differ from the start, such as `"door open"`.
        layout: Where there are several, which one: `"seed 3"`, or without seeds `"layout 3"`.
        variant: Counts the earlier states that all of the above would describe too.
    """

    position: tuple[int, int]
    direction: int
    carrying: str | None
    changes: tuple[str, ...]
    layout: str | None
    variant: int

    def __str__(self) -> str:
        layout = [self.layout] if self.layout else []
        holding = [f"holding the {self.carrying}"] if self.carrying else []
        where = f"at {self.position} facing {_DIRECTIONS[self.direction]}"
        variant = f" (variant {self.variant})" if self.variant else ""
        return ", ".join([*layout, where, *holding, *self.changes]) + variant


def names_of(states: Sequence[State]) -> Names:
    """A name for each state of a search."""
    starts: dict[Replay, dict[int, tuple[str, str]]] = {}
    replays: Any = dict.fromkeys(state.replay for state in states)
    layouts = {r: f"layout {n}" if r.seed is None else f"seed {r.seed}" for n, r in enumerate(replays)}
    seen, names = Counter[Hashable](), []
    for state in states:
        replay, base = state.replay, state.replay.base
        assert isinstance(replay, MiniGridReplay)
        replay.attributes.loader(state.arrival.saved)()
        if replay not in starts:
            kinds = Counter(thing.type for thing in replay.objects)
            words = {id(t): t.type if kinds[t.type] == 1 else f"{t.color} {t.type}" for t in replay.objects}
            starts[replay] = {id(t): (words[id(t)], _condition(base, t)) for t in replay.objects}
        start = starts[replay]
        now = [(*start[id(t)], _condition(base, t)) for t in replay.objects if t is not base.carrying]
        name = (
            (int(base.agent_pos[0]), int(base.agent_pos[1])),
            int(base.agent_dir),
            base.carrying and start.get(id(base.carrying), [base.carrying.type])[0],
            tuple(f"{word} {condition}" for word, first, condition in now if condition != first),
            layouts[replay] if len(layouts) > 1 else None,
        )
        names.append(MiniGridState(*name, seen[name]))
        seen[name] += 1
    return Listed(names)


def _condition(env: Any, thing: Any) -> str:
    if thing.type == "door":
        return "open" if thing.is_open else "locked" if thing.is_locked else "closed"
    cells = env.grid.grid
    return f"at {divmod(cells.index(thing), env.grid.width)[::-1]}" if thing in cells else "gone"


def meanings(members: Sequence[Sequence[State]], has_own_actions: bool) -> dict[str, Any]:
    """The goals and the names of the actions, as arguments of `MDP`."""
    actions = members[0][0].replay.job.actions
    is_named = has_own_actions and len(actions) <= len(_ACTIONS)
    return {
        "goals": np.array([any(state.arrival.won for state in found) for found in members]),
        "actions": _ACTIONS[: len(actions)] if is_named else actions,
    }
