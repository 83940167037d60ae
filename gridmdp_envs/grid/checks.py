"""Checks on the cells and sizes that users give, and the limits on size."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from gridmdp_envs.model.numbers import whole_number

Cell: TypeAlias = tuple[int, int]
Size: TypeAlias = int | tuple[int, int]
Seeds: TypeAlias = int | Iterable[int]

MAX_CELLS = 10_000_000
MAX_MAPS = 100_000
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


def as_family(map_seed: object, n_cells: int) -> tuple[int, ...] | None:
    """The seeds of a family of maps with `n_cells` each, or `None` if `map_seed` is no collection."""
    if isinstance(map_seed, np.ndarray):
        map_seed = map_seed.tolist()
    if isinstance(map_seed, str | bytes) or not isinstance(map_seed, Iterable):
        return None
    most = min(MAX_MAPS, MAX_CELLS // n_cells)
    seeds = tuple(whole_number("map_seed", seed, 0) for seed in islice(map_seed, most + 1))
    if not 0 < len(seeds) <= most:
        raise ValueError(
            f"map_seed must list from 1 to {most:,} seeds here: a family has at most 100,000 maps"
            " and 10 million cells"
        )
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"map_seed lists {Counter(seeds).most_common(1)[0][0]} more than once")
    return seeds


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


def is_list(value: object) -> bool:
    """Whether `value` is a list, a tuple or an array."""
    return isinstance(value, list | tuple | np.ndarray)
