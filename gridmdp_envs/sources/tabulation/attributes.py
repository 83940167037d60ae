"""The state of an environment is those of its attributes that change. They are found by watching the rest."""

import io
import pickle
from collections import ChainMap
from collections.abc import Callable, Container, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from types import FunctionType, GeneratorType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gridmdp_envs.sources.copies import CONSTANTS, SCALARS, Copier, is_view
from gridmdp_envs.sources.tabulation.clock import Clock, Count, TimeMatters
from gridmdp_envs.sources.tabulation.values import NO_STATE, hashable

Saved: TypeAlias = list[Any]

_BOOKKEEPING = {"_np_random", "_np_random_seed", "_cached_spec", "_saved_kwargs", "metadata", "spec"}
_BY_IDENTITY = (*CONSTANTS, *NO_STATE, FunctionType)
_SMALL_BYTES = 1024  # a fixed attribute of this size is compared after every step; larger ones less often
_BYTES_PER_STEP = 256


class Slot(NamedTuple):
    """An attribute: the label of the object that has it, and its name."""

    owner: str
    name: str


class _Absent:
    """The value of an attribute that does not exist yet."""


class Changed(BaseException):
    """An attribute that was taken for fixed has changed. The `Findings` now know, so start again."""


@dataclass
class Findings:
    """What is known so far of an environment's attributes.

    Attributes:
        varying: Those that make up the state.
        clocks: Step counters that are no part of it, with what each step adds to them.
        counters: Likewise, those that are part of it, because more than the time limit depends on them.
    """

    varying: set[Slot] = field(default_factory=set)
    clocks: dict[Slot, int] = field(default_factory=dict)
    counters: dict[Slot, int] = field(default_factory=dict)

    def time_matters(self, slot: object) -> None:
        """Make a clock, or with `None` every clock, part of the state."""
        for clock in [clock for clock in self.clocks if slot in (None, clock)]:
            self.counters[clock] = self.clocks.pop(clock)
            self.varying.add(clock)


class Attributes:
    """Saves and restores the varying attributes of some objects, and checks that the others stay as they are.

    Attributes:
        slots: The varying attributes, in the order of `save`.
    """

    def __init__(
        self, owners: Sequence[tuple[str, object]], findings: Findings, clock: Clock, pieces: frozenset[type]
    ) -> None:
        """`owners` have labels. They, and every object of a class in `pieces`, count by identity."""
        self._findings, self._pieces, self._atoms = findings, pieces, SCALARS | pieces
        self._owners = owners
        varying = sorted(findings.varying)
        owned = [(owner, slot) for label, owner in owners for slot in varying if slot.owner == label]
        self.slots = [slot for _, slot in owned]
        self._varying = [(owner, slot.name) for owner, slot in owned]
        self._counts = [
            (owner, slot, Count(clock, slot, vars(owner)[slot.name], stride), stride)
            for label, owner in owners
            for slot, stride in findings.clocks.items()
            if slot.owner == label
        ]
        self._shared = [owner for _, owner in owners]
        self._fixed = {id(owner): owner for owner in self._shared}
        self._countdown = self._period = 0
        self._watch()

    def save(self) -> Saved:
        """The varying values. They need no copy, since `load` makes one."""
        return [vars(owner).get(name, _Absent) for owner, name in self._varying]

    def key(self, saved: Saved) -> tuple[Hashable, ...]:
        """`saved` as a key."""
        atoms = self._atoms
        return tuple(
            [
                value
                if (kind := type(value)) in atoms
                else tuple(value)
                if (kind is tuple or kind is list) and atoms.issuperset(map(type, value))
                else hashable(value, self._fixed)
                for value in saved
            ]
        )

    def loader(self, saved: Saved) -> Callable[[], None]:
        """A function that puts `saved` back, as often as it is called."""
        flat, copied, deep = [], [], []
        for (owner, name), value in zip(self._varying, saved, strict=True):
            entry, kind = (vars(owner), name, value), type(value)
            of_atoms = kind in (tuple, list, set) and self._atoms.issuperset(map(type, value))
            if kind in self._atoms or (of_atoms and kind is tuple):
                flat.append(entry)
            elif of_atoms or (kind is np.ndarray and value.base is None and not value.dtype.hasobject):
                copied.append(entry)
            else:
                deep.append(entry)
        if deep or len({id(value) for _, _, value in copied}) < len(copied):  # they may share objects
            deep, copied = deep + copied, []
        flat += [(vars(owner), slot.name, count) for owner, slot, count, _ in self._counts]

        def load() -> None:
            for attributes, name, value in flat:
                attributes[name] = value
            for attributes, name, value in copied:
                attributes[name] = value.copy()
            if deep:
                copy = Copier(shared=self._atoms)
                copy.copies = ChainMap({}, self._fixed)
                for attributes, name, value in deep:
                    attributes[name] = copy(value)
                    if value is _Absent:
                        del attributes[name]

        return load

    def stop_clocks(self) -> None:
        """Give the step counters their plain values at the start."""
        for owner, slot, count, _ in self._counts:
            vars(owner)[slot.name] = count.start

    def check_clocks(self, steps: int) -> None:
        """Raise unless each step counter has gone on by `steps`, which is 0 after a reset."""
        for owner, slot, count, stride in self._counts:
            now = vars(owner).get(slot.name)
            if (now.start if type(now) is Count else None if steps else now) != count.start + steps * stride:
                raise TimeMatters(slot)

    def check(self, after_step: bool, everything: bool = False) -> None:
        """Raise `Changed` if a fixed attribute has, or if there is a new one."""
        self._countdown -= 1
        try:
            same = all(
                get(attributes) == values and attributes.keys() <= names
                for attributes, get, values, names in self._watched
            )
        except (ValueError, KeyError, RuntimeError):  # an array has been replaced, or an attribute deleted
            same = False
        for group, content in self._contents[: 2 if everything or not self._countdown else 1]:
            same = same and (not group or self._content(group) == content)
        self._countdown = self._countdown or self._period
        if not same:
            self._note_changes(after_step)

    def _watch(self) -> None:
        """Note the fixed attributes as they are now."""
        self._watched, self._originals, self._opaque = [], [], set(self._fixed)
        small, large = list[Any](), list[Any]()
        memory = {id(value.base if is_view(value) else value) for value in self.save()}
        for label, owner in self._owners:
            attributes = vars(owner)
            moving = {slot.name for slot in (*self.slots, *self._findings.clocks) if slot.owner == label}
            values = {
                name: value
                for name, value in attributes.items()
                if name not in moving and name not in _BOOKKEEPING and not isinstance(value, NO_STATE)
            }
            get = itemgetter(*values) if values else type
            known = {*attributes, *moving, *_BOOKKEEPING}
            self._watched.append((attributes, get, get(attributes), known))
            contents = {}
            for name, value in values.items():
                if isinstance(value, GeneratorType):
                    raise ValueError(f"the attribute {name} is a running generator, which cannot be saved")
                if is_view(value) and id(value.base) in memory:  # it must follow what it is a part of
                    self._findings.varying.add(Slot(label, name))
                    raise Changed
                if not self._is_constant(value):
                    contents[name] = self._content([(attributes, name)], survey=True)
                    (small if len(contents[name]) <= _SMALL_BYTES else large).append((attributes, name))
            self._originals.append((label, attributes, values, contents, known))
        self._contents = [(group, self._content(group)) for group in (small, large)]
        self._countdown = self._period = 1 + len(self._contents[1][1]) // _BYTES_PER_STEP
        self._fixed |= {id(value): value for value in self._shared}

    def _is_constant(self, value: object) -> bool:
        """Whether nothing inside `value` can change, or needs watching."""
        if type(value) is tuple:
            return all(map(self._is_constant, value))
        return type(value) in self._atoms or id(value) in self._fixed or isinstance(value, _BY_IDENTITY)

    def _content(self, group: list[tuple[dict[str, Any], str]], survey: bool = False) -> bytes:
        """What some attributes hold, to compare. A `survey` also notes the objects inside them."""
        buffer = io.BytesIO()
        with suppress(TypeError):  # something that cannot be pickled has turned up, which is a change too
            _Fingerprinter(buffer, self, survey).dump([attributes[name] for attributes, name in group])
        return buffer.getvalue()

    def is_opaque(self, value: object, survey: bool) -> bool:
        """Whether `value` is known by its identity alone."""
        if survey and not isinstance(value, np.generic | np.dtype):
            self._shared.append(value)  # a varying attribute that refers to it must go on doing so
        if survey and not isinstance(value, np.ndarray | np.generic | np.dtype):
            try:
                isinstance(value, _BY_IDENTITY) or value.__reduce_ex__(4)
            except (TypeError, RuntimeError, pickle.PicklingError):
                self._opaque.add(id(value))
        return id(value) in self._opaque or type(value) in self._pieces or isinstance(value, _BY_IDENTITY)

    def _note_changes(self, after_step: bool) -> None:
        changed = False
        for label, attributes, values, contents, known in self._originals:
            for name in [*values, *(attributes.keys() - known)]:
                before, now = values.get(name, _Absent), attributes.get(name, _Absent)
                if name in contents and now is not _Absent:
                    same = self._content([(attributes, name)]) == contents[name]
                    same = same and (now is before or is_data(now))
                else:
                    same = now is before or (SCALARS >= {type(now), type(before)} and now == before)
                if same:
                    attributes[name] = before
                    continue
                changed = True
                if after_step and type(before) is type(now) is int:
                    self._findings.clocks[Slot(label, name)] = now - before
                else:
                    self._findings.varying.add(Slot(label, name))
        if changed:
            raise Changed

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_atoms", "_varying", "_counts", "_shared", "slots")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _fixed={id(value): value for value in state["_shared"]})


class _Fingerprinter(pickle.Pickler):
    """Its pickles are compared and never loaded, so it takes anything."""

    def __init__(self, buffer: io.BytesIO, attributes: Attributes, survey: bool) -> None:
        super().__init__(buffer, 4)
        self._attributes, self._survey = attributes, survey

    def reducer_override(self, value: Any) -> Any:
        if value is not int and self._attributes.is_opaque(value, self._survey):
            return int, (id(value),)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return int, (value.shape, value.tobytes())
        return NotImplemented


def contents(owner: object, but: Container[str], owners: Container[int]) -> Hashable:
    """The attributes of `owner` by value, without those named in `but` and those that are other `owners`."""
    names = sorted(name for name in vars(owner) if name not in but and name not in _BOOKKEEPING)
    return tuple((name, hashable(vars(owner)[name], stops=owners)) for name in names)


def is_data(value: object) -> bool:
    """Whether `value` holds no object that could be known by its identity."""
    if isinstance(value, dict):
        return all(map(is_data, value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(is_data, value))
    return type(value) in SCALARS or (isinstance(value, np.ndarray) and not value.dtype.hasobject)
