"""Reading the user's map, from a string, a list of rows or a file."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.grid import moving_ai
from gridmdp_envs.grid.cells import EMPTY, Row, joined_row, split_cells
from gridmdp_envs.grid.checks import MAX_CELLS
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.rectangle import rectangle
from gridmdp_envs.grid.tiles import Legend

Layout: TypeAlias = str | Sequence[str] | Sequence[Sequence[str]] | NDArray[Any]

MAX_FILE_BYTES = 64 * 2**20
_HEADER_ALLOWANCE = 1000  # characters that are no cells, such as a title
_OVER_THE_LIMIT = "the map is over the limit of 10 million cells"


def read_layout(layout: Layout, legend: Legend) -> Grid:
    """The map in one string, or in a list or array whose rows are strings or lists of characters."""
    if isinstance(layout, str):
        if re.fullmatch(r"[^\n]{1,250}\.(txt|csv|tsv|map)", layout):
            raise ValueError(f"layout is the map itself; to read {layout!r}, pass it as layout_file=")
        _check_length(layout)
        is_all_cells = EMPTY in legend and not layout.startswith("\n") and not layout.endswith(" ")
        return _read_text(layout if is_all_cells else _unindented(layout), legend)
    if not (isinstance(layout, list | tuple) or (isinstance(layout, np.ndarray) and layout.ndim > 0)):
        raise ValueError(
            f"layout must be a string or a list of rows, not {type(layout).__name__};"
            " a path goes in layout_file="
        )
    if len(layout) > MAX_CELLS or sum(len(row) for row in layout if _is_list(row)) > MAX_CELLS:
        raise ValueError(_OVER_THE_LIMIT)
    if any(map(_is_list, layout)):
        rows = [_row_of_cells(line, row) for line, row in enumerate(layout, start=1)]
        return Grid(rectangle(rows, legend), legend)
    lines = [_as_text(row, f"line {line}").rstrip("\r\n") for line, row in enumerate(layout, start=1)]
    if sum(map(len, lines)) > MAX_FILE_BYTES:
        raise ValueError(_OVER_THE_LIMIT)
    text = "\n".join(lines)
    _check_length(text)
    return _read_text(text, legend)


def read_file(path: str | os.PathLike[str], legend: Legend) -> Grid:
    """The map in a UTF-8 file."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"layout_file must be a path, not {type(path).__name__}; a map goes in layout=")
    if Path(path).suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"):
        raise ValueError(
            f"{path}: a workbook cannot be read, and a CSV file loses its colours. First type a character in"
            " every coloured cell, such as # for a wall, and then save the sheet as 'CSV UTF-8'"
        )
    with Path(path).expanduser().open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(content) > MAX_FILE_BYTES:
            raise ValueError("the file is over the limit of 64 MiB; a map has at most 10 million cells")
        text = content.decode("utf-8")
        _check_length(text)
        return _read_text(text, legend)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}: line {line} is not UTF-8 text. Save the map as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_text(text: str, legend: Legend) -> Grid:
    if "\0" in text:
        raise ValueError("the map holds null bytes, as UTF-16 does. Save it as UTF-8 text")
    lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    # One empty line says as much as a run of them.
    rows = [Row(n, line) for n, (above, line) in enumerate(pairwise(["", *lines]), start=1) if line or above]
    if moving_ai.has_header(rows):
        return moving_ai.read(rows, legend)
    return Grid(rectangle(split_cells(rows, legend), legend), legend)


def _unindented(text: str) -> str:
    """A triple-quoted string without its indentation. Unlike `textwrap.dedent`, this keeps blank rows."""
    if not (text.startswith("\n") or text.rstrip(" ").endswith("\n")):
        return text
    indent = min(map(len, re.findall(r"(?m)^ *+(?=[^ \r\n])", text)), default=0)
    return re.sub(rf"(?m)^ {{0,{indent}}}", "", text) if indent else text


def _check_length(text: str) -> None:
    """Refuse, before it is taken apart, a text with more cells or separators than a map may have."""
    if len(text) > MAX_CELLS:
        counts = {mark: text.count(mark) for mark in ',;\t\r\n "'}
        cells = max(len(text) - sum(counts.values()), *(counts[mark] for mark in ",;\t\r\n"))
        if cells > MAX_CELLS + _HEADER_ALLOWANCE:
            raise ValueError(_OVER_THE_LIMIT)


def _is_list(row: object) -> bool:
    return isinstance(row, list | tuple | np.ndarray)


def _row_of_cells(line: int, row: Iterable[object]) -> Row:
    if not _is_list(row):
        return Row(line, _as_text(row, f"line {line}"))
    cells = row.tolist() if isinstance(row, np.ndarray) else row
    return joined_row(
        line,
        [
            cell if isinstance(cell, str) else _as_text(cell, f"line {line}, column {column}")
            for column, cell in enumerate(cells, start=1)
        ],
    )


def _as_text(value: object, place: str) -> str:
    if isinstance(value, bytes):  # FrozenLake's `desc` holds bytes
        return value.decode("utf-8", errors="replace")
    if not isinstance(value, str):
        raise ValueError(f"{place}: a layout holds characters, not {type(value).__name__}")
    return value
