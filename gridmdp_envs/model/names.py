"""The names of a model's states and actions."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np


class Names(Sequence[Any]):
    """A read-only sequence of distinct hashable names, in the order of their numbers.

    A subclass gives `__len__` and `name`, so that no name need exist until it is asked for. It may
    also give a `lookup` that needs no dict of all the names, and its own `words`.
    """

    @abstractmethod
    def name(self, number: int) -> Hashable:
        """The name with this number, which is in range."""

    def lookup(self, name: Any) -> int | None:
        """The number of `name`, if it has one."""
        try:
            return self._numbers.get(name)
        except TypeError:
            return None

    def index(self, name: Any) -> int:  # type: ignore[override]
        """The number of `name`. Raises `ValueError` if there is none."""
        if (number := self.lookup(name)) is None:
            raise ValueError(f"{quoted(name)} is not among {self!r}")
        return number

    def words(self, name: Any) -> str:
        """`name` as a report shows it."""
        return Enum.__str__(name) if isinstance(name, Enum) and is_number(name) else _written(name, str)

    def stand_ins(self) -> Mapping[int, int]:
        """For a state that looks like another, that other: a dict policy need list only the latter."""
        return {}

    def find(self, key: Any) -> int | None:
        """The number that a user's `key` stands for: a name, or a number where no name could be meant."""
        number = self.lookup(key)
        return _in_range(key, len(self)) if number is None and not self.numeric else number

    @cached_property
    def numeric(self) -> bool:
        """Whether any name is itself a number. A lazy subclass sets this, to spare the search."""
        return any(map(is_number, self))

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return dict(zip(self, range(len(self)), strict=True))

    def __getitem__(self, number: Any) -> Any:
        chosen = range(len(self))[number]
        return [*map(self.name, chosen)] if isinstance(chosen, range) else self.name(chosen)

    def __iter__(self) -> Iterator[Any]:
        return map(self.name, range(len(self)))

    def __contains__(self, name: object) -> bool:
        return self.lookup(name) is not None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return self is other or (len(self) == len(other) and list(self) == list(other))

    def __repr__(self) -> str:
        if len(self) <= 12:
            return quoted(list(self))
        return f"{quoted(self[:3])[:-1]}, ..., {quoted(self[-1])}]"


class Numbers(Names):
    """0 to `size - 1`: the names of what has no others."""

    numeric = True

    def __init__(self, size: int) -> None:
        self._size = size

    def __len__(self) -> int:
        return self._size

    def name(self, number: int) -> int:
        return number

    def lookup(self, name: Any) -> int | None:
        return _in_range(name, self._size)


class Listed(Names):
    """Names that were given one by one."""

    def __init__(self, names: Iterable[Hashable]) -> None:
        self._names = tuple(names)

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._names)

    def name(self, number: int) -> Hashable:
        return self._names[number]


class Cells(Names):
    """`(row, column)` for each cell of a map, row by row."""

    numeric = False

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width = int(height), int(width)

    def __len__(self) -> int:
        return self.height * self.width

    def name(self, number: int) -> tuple[int, int]:
        return divmod(number, self.width)

    def lookup(self, name: Any) -> int | None:
        cell = name.tolist() if isinstance(name, np.ndarray) else name
        if isinstance(cell, tuple | list) and len(cell) == 2:
            row, column = _in_range(cell[0], self.height), _in_range(cell[1], self.width)
            if row is not None and column is not None:
                return row * self.width + column
        return None

    def words(self, name: Any) -> str:
        return f"cell {name}"


def as_names(given: Sequence[Hashable] | None, size: int, kind: str) -> Names:
    """The `size` names of the `kind` "states" or "actions", checked. `None` gives the numbers."""
    if given is None:
        return Numbers(size)
    if len(given) != size:
        raise ValueError(f"{kind} has {len(given)} names, but the model has {size} {kind}")
    if isinstance(given, Names):
        return given
    if len(set(given)) < size:
        names = Listed(given)
        twice = next(name for number, name in enumerate(names) if names.index(name) != number)
        raise ValueError(f"{kind} has the name {quoted(twice)} twice")
    return named(given)


def named(names: Sequence[Hashable]) -> Names:
    """`Names` from distinct names."""
    plain = names[0] == 0 and not isinstance(names[0], bool | np.bool_ | Enum) if len(names) else True
    return Numbers(len(names)) if plain and list(names) == list(range(len(names))) else Listed(names)


def place(state: object, action: object) -> str:
    """Where in a model an error lies."""
    return f"state {quoted(state)}, action {quoted(action)}"


def quoted(name: object) -> str:
    """`name` as its owner would type it."""
    return _written(name, repr)


def _written(name: object, write: Callable[[object], str]) -> str:
    """`(1, 2)`, not `(np.int64(1), np.int64(2))`. Setting NumPy's options is slow, and seldom needed."""
    if "np." not in (text := write(name)):
        return text
    with np.printoptions(legacy="1.25"):
        return write(name)


def is_number(name: object) -> bool:
    """Whether `name` is a number, and so could be mistaken for the number of a state or an action."""
    return isinstance(name, Real | np.bool_)


def _in_range(key: Any, size: int) -> int | None:
    """`key` as an int, if it is a whole number from 0 to `size - 1`."""
    whole = (
        type(key) is int or isinstance(key, Integral) or (isinstance(key, Real) and float(key).is_integer())
    )
    return int(key) if whole and 0 <= key < size else None
