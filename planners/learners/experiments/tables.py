"""Learning curves as a tidy table, and that table as a CSV file.

The file is one plain rectangle, so that pandas and spreadsheets open it with no options. The settings
and the format version are therefore columns, and stay with their rows through any sorting or filtering.
"""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.files import FilePath, read_text, reading, replacing
from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.sheets import SEPARATORS, Sheet, read_rows
from planners.learners.curves import MEASURES, Curves

Pair: TypeAlias = tuple[str, str]
Table: TypeAlias = dict[str, NDArray[np.generic]]

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**31
_COLUMNS = ("problem", "learner", "seed", "step", *MEASURES)
_FILE_COLUMNS = (*_COLUMNS, "settings", "format_version")
_HEADER = re.compile(r"(?=.*\bproblem\b)(?=.*\blearner\b)(?=.*\bseed\b).*[,;\t|]", re.IGNORECASE)
_FORMS = {  # a pattern for the cells of each column, and the same in words
    "format_version": (
        rf"{FORMAT_VERSION}([.,]00?)?",
        "one that this release reads",
    ),
    **dict.fromkeys(("problem", "learner", "settings"), (r"(?s).+", "a name or other text")),
    **dict.fromkeys(
        ("seed", "step", "episodes"), (r"\d{1,18}([.,]00?)?", "a plain whole number such as 1234")
    ),
    "regret": (r"(?i)[-+.,\de]+|inf", "a number"),
    "reward": (r"(?i)[-+.,\de]+", "a finite number"),
}


def tidy(results: Mapping[Pair, Curves]) -> Table:
    """One row for each problem, learner, seed and checkpoint."""
    parts = [_columns(pair, curves) for pair, curves in results.items()]
    return {
        name: np.concatenate([part[i] for part in parts] or [np.empty(0)]) for i, name in enumerate(_COLUMNS)
    }


def write(results: Mapping[Pair, Curves], path: FilePath) -> None:
    """Save the tidy table, every digit included."""
    # A spreadsheet needs the byte-order mark to see UTF-8; other readers are happier without one.
    plain = all((problem + learner).isascii() for problem, learner in results)
    encoding = "utf-8" if plain else "utf-8-sig"
    with replacing(path) as scratch, scratch.open("w", newline="", encoding=encoding) as file:
        writer = csv.writer(file)
        writer.writerow(_FILE_COLUMNS)
        for (problem, learner), curves in results.items():
            columns = _columns((_guarded(problem), _guarded(learner)), curves)
            for row in zip(*(column.tolist() for column in columns), strict=True):
                writer.writerow((*row, _guarded(curves.settings), FORMAT_VERSION))


def read(path: FilePath) -> dict[Pair, Curves]:
    """The curves in a file made by `write`. Rows and columns may come in any order."""
    with reading(path) as file:
        sheet, at = _sheet(read_text(file, MAX_FILE_BYTES))
        table: dict[str, Any] = {}
        for name, (pattern, kind) in _FORMS.items():
            cells = sheet.cells.take(at[name]).tolist()
            if odd := [cell for cell in dict.fromkeys(cells) if not re.fullmatch(pattern, cell)]:
                raise ValueError(f"line {sheet.lines[cells.index(odd[0])]}: {name} is {odd[0]!r}, not {kind}")
            table[name] = cells
        for name in ("seed", "step", "episodes"):
            table[name] = np.array([int(cell.replace(",", ".").partition(".")[0]) for cell in table[name]])
        table["regret"], table["reward"] = sheet.numbers(np.stack([at["regret"], at["reward"]]))
        groups: dict[Pair, list[int]] = {}
        for row, (problem, learner) in enumerate(zip(table["problem"], table["learner"], strict=True)):
            groups.setdefault((_unguarded(problem), _unguarded(learner)), []).append(row)
        return {pair: _curves(pair, rows, table, sheet.lines) for pair, rows in groups.items()}


def _columns(pair: Pair, curves: Curves) -> list[NDArray[np.generic]]:
    names = [np.array(name, object) for name in pair]
    measures = [getattr(curves, measure) for measure in MEASURES]
    return [c.ravel() for c in np.broadcast_arrays(*names, curves.seeds[:, None], curves.steps, *measures)]


def _guarded(text: str) -> str:
    """Keep a spreadsheet from taking `text` for a formula, a number or a date, and from trimming it."""
    return text if text[:1].isalpha() and text == text.strip() else f"'{text}'"


def _unguarded(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell


def _sheet(text: str) -> tuple[Sheet, dict[str, Ints]]:
    """The rows under the header, and the indices of each column's cells."""
    lines = io.StringIO(text, newline="").readlines()
    first = next((at for at, line in enumerate(lines) if _HEADER.match(line)), None)
    if first is None:
        raise ValueError(f"found no header with the columns {', '.join(_FILE_COLUMNS)}")
    separator = max(SEPARATORS, key=lines[first].count)
    (_, header), *rows = (row for row in read_rows([""] * first + lines[first:], separator) if any(row[1]))
    names = [re.sub(r"[\s-]", "_", name.lower()) for name in header]
    for name in _FILE_COLUMNS:
        if names.count(name) != 1:
            raise ValueError(f"line {first + 1}: expected one column {name!r}, found {names.count(name)}")
    for _, cells in rows:
        cells += [""] * (len(names) - len(cells))  # an added column may be left unfinished
    sheet = Sheet.of(rows, separator, len(names))
    return sheet, dict(zip(names, sheet.indices.T, strict=True))


def _curves(pair: Pair, rows: list[int], table: dict[str, Any], lines: Sequence[int]) -> Curves:
    """The rows of one problem and learner, which must fill a grid of seeds by steps."""
    who, settings = f"{pair[1]!r} on {pair[0]!r}", table["settings"][rows[0]]
    grid: dict[tuple[int, int], int] = {}
    for row, seed, step in zip(rows, table["seed"][rows].tolist(), table["step"][rows].tolist(), strict=True):
        if table["settings"][row] != settings:
            raise ValueError(f"lines {lines[rows[0]]} and {lines[row]} give different settings for {who}")
        if (first := grid.setdefault((seed, step), row)) != row:
            raise ValueError(f"line {lines[row]} repeats the seed and step of line {lines[first]}, for {who}")
    seeds, steps = list(dict.fromkeys(seed for seed, _ in grid)), sorted({step for _, step in grid})
    if missing := next((key for key in product(seeds, steps) if key not in grid), None):
        raise ValueError(f"{who} has no row for seed {missing[0]} at step {missing[1]}")
    order = np.array([[grid[seed, step] for step in steps] for seed in seeds])
    measures = (table[measure][order] for measure in MEASURES)
    return Curves(pair[1], _unguarded(settings), np.array(seeds), np.array(steps), *measures)
