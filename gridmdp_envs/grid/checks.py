"""Checks on the cells and sizes that users give, and the limits on size."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from gridmdp_envs.model.numbers import whole_number

Cell: TypeAlias = tuple[int, int]
Size: TypeAlias = int | tuple[int, int]

MAX_CELLS = 10_000_000
MAX_OUTCOMES = 25 * MAX_CELLS  # what nine moves that slip to the sides need


def as_cell(name: str, value: object) -> Cell:
    """`value` as a pair of ints, if it is a `(row, column)`."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, Sequence) or isinstance(value, str) or len(value) != 2:
        raise ValueError(f"{name} must be a cell, (row, column), not {value!r}")
    return whole_number(f"{name}: the row", value[0], 0), whole_number(f"{name}: the column", value[1], 0)


def as_shape(size: object) -> tuple[int, int]:
    """The rows and columns of a map with room for a start and a goal, from one side or from both."""
    sides = size if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2:
        raise ValueError(f"size must be one side or (rows, columns), not {size!r}")
    rows, columns = (whole_number("size", side, 1) for side in sides)
    if rows * columns < 2:
        raise ValueError("size must leave room for a start and a goal: at least two cells")
    check_cell_count(rows, columns)
    return rows, columns


def check_cell_count(rows: int, columns: int) -> None:
    """Refuse a map over the limit."""
    if rows * columns > MAX_CELLS:
        raise ValueError(f"a map of size {rows:,} x {columns:,} is over the limit of 10 million cells")


def check_outcome_count(count: int) -> None:
    """Refuse a model over the limit."""
    if count > MAX_OUTCOMES:
        raise ValueError(
            f"this model would hold {count:,} outcomes, over the limit of 250 million: use a smaller map,"
            " fewer ways to slip or fewer destinations for a tile that sends"
        )
