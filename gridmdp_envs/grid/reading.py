"""Reading the user's map, from a string, a list of rows or a file."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.files import FilePath, check_size, expecting, read_text, reading
from gridmdp_envs.grid import moving_ai
from gridmdp_envs.grid.cells import EMPTY, split_cells
from gridmdp_envs.grid.checks import MAX_CELLS, is_list
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.numbers import CellReader, walls_of
from gridmdp_envs.grid.rectangle import refuse_ragged
from gridmdp_envs.grid.tiles import Colours, Legend
from gridmdp_envs.model.given import plain
from gridmdp_envs.sheets import fault

Layout: TypeAlias = str | Sequence[str] | Sequence[Sequence[str | float]] | NDArray[Any]

MAX_FILE_BYTES = 64 * 2**20
_HEADER_ALLOWANCE = 1000  # characters that are no cells, such as a title
_TYPED_BLANKS = re.compile(r'( |" ")[,;\t]')
_LARGEST = "a map of 10 million cells"
IMAGES = (".png", ".pgm", ".pbm", ".ppm", ".pnm", ".jpg", ".jpeg", ".bmp", ".gif")
WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_FORMATS = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), ".xlsx"),
    **dict.fromkeys((".tif", ".tiff", ".webp", ".svg", ".pdf"), ".png"),
}
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_SUFFIXES = (".txt", ".csv", ".tsv", ".map", ".npy", *IMAGES, *WORKBOOKS)
_OVER_THE_LIMIT = "the map is over the limit of 10 million cells"


def read_layout(layout: Layout, legend: Legend) -> Grid:
    """The map in one string, or in a list or array whose rows are strings or lists of cells."""
    if isinstance(layout, str):
        if len(layout) < 256 and "\n" not in layout and layout.lower().endswith(_SUFFIXES):
            raise ValueError(f"layout is the map itself; to read {layout!r}, pass it as layout_file=")
        is_all_cells = EMPTY in legend and not layout.startswith("\n") and not layout.endswith(" ")
        return _read_text(_checked(layout) if is_all_cells else _unindented(_checked(layout)), legend)
    if not (isinstance(layout, list | tuple) or (isinstance(layout, np.ndarray) and layout.ndim > 0)):
        raise ValueError(
            f"layout must be a string or a list of rows, not {type(layout).__name__};"
            " a path goes in layout_file="
        )
    if isinstance(layout, np.ndarray) and layout.dtype.kind in "biuf":
        return walls_of(plain(layout, "layout"), legend)
    if len(layout) > MAX_CELLS or sum(len(row) for row in layout if is_list(row)) > MAX_CELLS:
        raise ValueError(_OVER_THE_LIMIT)
    if any(map(is_list, layout)):
        rows = dict(enumerate(layout, start=1))
        if all(is_list(row) and all(isinstance(cell, _NUMBERS) for cell in row) for row in layout):
            refuse_ragged(rows, len(layout[0]))
            return walls_of(np.array([list(row) for row in layout]), legend)
        reader = CellReader(legend)
        return reader.grid({line: _row(line, row, reader) for line, row in rows.items()}, has_margins=False)
    lines = [_as_text(row, line, 0).rstrip("\r\n") for line, row in enumerate(layout, start=1)]
    if sum(map(len, lines)) > MAX_FILE_BYTES:
        raise ValueError(_OVER_THE_LIMIT)
    return _read_text(_checked("\n".join(lines)), legend)


def read_file(path: FilePath, legend: Legend, colours: Colours, sheet: str | None) -> Grid:
    """The map in an image, a workbook, a NumPy file or UTF-8 text, as its suffix says."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"layout_file must be a path, not {type(path).__name__}; a map goes in layout=")
    with reading(path) as file:
        suffix = file.suffix.lower()
        if suffix in _OTHER_FORMATS:
            raise ValueError(f"this format cannot be read: save the map as {_OTHER_FORMATS[suffix]}")
        check_size(file.stat().st_size, MAX_FILE_BYTES * (2 if suffix == ".npy" else 1), _LARGEST)
        if suffix in WORKBOOKS:
            from gridmdp_envs.grid.workbooks import read_workbook

            return read_workbook(file, sheet, legend, colours)
        if suffix in IMAGES:
            from gridmdp_envs.grid.images import read_image

            return read_image(file, legend, colours)
        if suffix == ".npy":
            with expecting("a .npy file"):
                return read_layout(np.asarray(np.lib.format.open_memmap(file, "r")), legend)
        return _read_text(_checked(read_text(file, MAX_FILE_BYTES, _LARGEST)), legend)


def _read_text(text: str, legend: Legend) -> Grid:
    texts = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    # One empty line says as much as a run of them.
    lines = {n: line for n, (above, line) in enumerate(pairwise(["", *texts]), start=1) if line or above}
    if moving_ai.has_header(lines):
        return moving_ai.read(lines, legend)
    reader = CellReader(legend)
    # A spreadsheet leaves a margin's cells empty. Typed blanks are floor, as in Berkeley's grids.
    has_typed_blanks = any(map(_TYPED_BLANKS.match, lines.values()))
    return reader.grid(split_cells(lines, legend, reader.joined), has_margins=not has_typed_blanks)


def _unindented(text: str) -> str:
    """A triple-quoted string without its indentation. Unlike `textwrap.dedent`, this keeps blank rows."""
    if not (text.startswith("\n") or text.rstrip(" ").endswith("\n")):
        return text
    indent = min(map(len, re.findall(r"(?m)^ *+(?=[^ \r\n])", text)), default=0)
    return re.sub(rf"(?m)^ {{0,{indent}}}", "", text) if indent else text


def _checked(text: str) -> str:
    """`text`, refused before it is taken apart if it has more cells or separators than a map may have."""
    if len(text) > MAX_CELLS:
        counts = {mark: text.count(mark) for mark in ',;\t\r\n "'}
        cells = max(len(text) - sum(counts.values()), *(counts[mark] for mark in ",;\t\r\n"))
        if cells > MAX_CELLS + _HEADER_ALLOWANCE:
            raise ValueError(_OVER_THE_LIMIT)
    return text


def _row(line: int, row: Any, reader: CellReader) -> str:
    if not is_list(row):
        return _as_text(row, line, 0)
    cells = enumerate(row.tolist() if isinstance(row, np.ndarray) else row)
    return reader.joined(line, [cell if isinstance(cell, str) else _cell(cell, line, n) for n, cell in cells])


def _cell(value: object, line: int, index: int) -> str:
    is_number = isinstance(value, _NUMBERS) and not isinstance(value, bool | np.bool_)
    return str(value) if is_number else _as_text(value, line, index)


def _as_text(value: object, line: int, index: int) -> str:
    if not isinstance(value, str | bytes):  # FrozenLake's `desc` holds bytes
        raise fault(line, index, f"a layout holds rows of characters and numbers, not {type(value).__name__}")
    return value if isinstance(value, str) else value.decode("utf-8", errors="replace")
