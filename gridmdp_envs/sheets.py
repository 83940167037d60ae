"""The one reader of separated text, for maps, terrain, policies and results."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats, Ints

SEPARATORS = "\t;|,"  # the comma is last, since beside any other it is a decimal mark
_GROUPED = re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}")

NumberedRow: TypeAlias = tuple[int, list[str]]  # a line's number and its cells


def fault(line: int, index: int, problem: str) -> ValueError:
    """An error that points to the cell at `index` in a line."""
    return ValueError(f"line {line}, column {index + 1}: {problem}")


def separator_of(lines: Sequence[str]) -> str:
    """The first separator, or else blank, that stands in most of the last lines, below any titles."""
    filled = list(islice((line for line in reversed(lines) if line.strip(SEPARATORS + '" \r\n')), 18))
    last = [line.strip(" \r\n") for line in filled[: (len(filled) + 1) // 2]]
    return next(
        (mark for mark in SEPARATORS + " " if 2 * sum(mark in line for line in last) > len(last)), ","
    )


def read_rows(lines: Iterable[str], separator: str, quote: str | None = '"') -> Iterator[NumberedRow]:
    """The rows of `lines`, empty ones too, without the blanks around each cell."""
    lines = map(str.strip, lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    try:
        yield from ((reader.line_num, list(map(str.strip, cells))) for cells in reader)
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None


class Sheet(NamedTuple):
    """An array of `str` objects, with any header, and from text the line of each row and the separator."""

    cells: NDArray[Any]
    header: Sequence[str] = ()
    lines: Sequence[int] = ()
    separator: str = ""

    @classmethod
    def of(cls, rows: Sequence[NumberedRow], separator: str, width: int | None = None) -> Self:
        """The sheet of `rows`, each of which has `width` cells: by default, as many as most have."""
        if not rows:
            raise ValueError("the file is empty, or none of its lines can be read as data")
        width = width or Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        for line, cells in rows:
            if len(cells) != width and (len(cells) < width or any(cells[width:])):
                raise ValueError(f"line {line} has {len(cells)} cells, where {width} are expected")
        body = np.array([cells if len(cells) == width else cells[:width] for _, cells in rows], object)
        return cls(body, (), [line for line, _ in rows], separator)

    @property
    def indices(self) -> Ints:
        """The flat index of each cell. Parts of this array select cells, which still know their place."""
        return np.arange(self.cells.size).reshape(self.cells.shape)

    @property
    def used(self) -> slice:
        """The columns without the empty ones on either side."""
        filled = (self.cells != "").any(axis=0).nonzero()[0]
        return slice(int(filled[0]), int(filled[-1]) + 1)

    def fault(self, index: int | np.integer[Any], complaint: str) -> ValueError:
        """An error about the cell at a flat `index`."""
        at = [int(axis) for axis in np.unravel_index(index, self.cells.shape)]
        place = f"line {self.lines[at[0]]}, column {at[1] + 1}" if self.lines else f"entry {at}"
        return ValueError(f"{place}: {self.cells.flat[index][:40]!r} {complaint}")

    def numbers(self, indices: Ints) -> Floats:
        """The cells at `indices`, all written with decimal points or else all with decimal commas."""
        if not (texts := self.cells.take(indices.ravel()).tolist()):
            return np.zeros(indices.shape)
        together = "\0".join(texts)
        mark = "," if "," in together and "." not in together else "."
        if mark == "," or self.separator == ";":
            marked = [at for at, text in enumerate(texts) if mark in text]
            if 0 < len(marked) < len(texts) and all(_GROUPED.fullmatch(texts[at]) for at in marked):
                raise self.fault(indices.flat[marked[0]], "could be a fraction or thousands: add a decimal")
        try:
            return np.reshape(list(map(float, _for_float(together, mark).split("\0"))), indices.shape)
        except ValueError:
            odd = next(at for at, text in enumerate(texts) if as_number(text, mark) is None)
            raise self.fault(indices.flat[odd], f"is not a plain number such as 1234{mark}5") from None


def as_number(cell: str, mark: str = ",") -> float | None:
    """The number in `cell`, whose decimal mark is a point or `mark`; `None` if it holds none."""
    try:
        return float(_for_float(cell, mark))
    except ValueError:
        return None


def _for_float(text: str, mark: str) -> str:
    return text.replace(mark, ".").replace("\N{MINUS SIGN}", "-").replace("_", "?")  # `float` takes 1_000
