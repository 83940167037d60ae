"""Learning curves as a tidy table, and that table as a CSV file.

The file is one plain rectangle, so that pandas and spreadsheets open it with no options. The settings
and the format version are therefore columns, and stay with their rows through any sorting or filtering.

What has no place in that rectangle, each run's final policy and its episodes, goes to an `.npz` file
beside it. There a run is named by a hash of those arrays, which its rows give in the column `arrays`, so
rows can never be paired with another run's policy. Version 1 had no such file, and not `_SINCE_2`.
"""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.files import FilePath, read_text, reading, replacing
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.sheets import SEPARATORS, Sheet, read_rows
from planners.learners.curves import Curves
from planners.learners.experiments.arrays import digest, opened

Pair: TypeAlias = tuple[str, str]
Table: TypeAlias = dict[str, NDArray[np.generic]]

FORMAT_VERSION = 2
MAX_FILE_BYTES = 2**31
_MEASURES = ("regret", "reward", "episodes", "cumulative_regret")
_COLUMNS = ("problem", "learner", "seed", "step", *_MEASURES)
_FILE_COLUMNS = (*_COLUMNS, "budget", "arrays", "settings", "format_version")
_SINCE_2 = {"cumulative_regret": "", "budget": "steps", "arrays": ""}  # and what version 1 stands for
_HEADER = re.compile(r"(?=.*\bproblem\b)(?=.*\blearner\b)(?=.*\bseed\b).*[,;\t|]", re.IGNORECASE)
_FORMS = {  # a pattern for the cells of each column, and the same in words
    "format_version": (r"[12]([.,]00?)?", "one that this release reads"),
    **dict.fromkeys(("problem", "learner", "settings"), (r"(?s).+", "a name or other text")),
    **dict.fromkeys(
        ("seed", "step", "episodes"), (r"\d{1,18}([.,]00?)?", "a plain whole number such as 1234")
    ),
    "regret": (r"(?i)[-+.,\de]+|inf", "a number"),
    "reward": (r"(?i)[-+.,\de]+", "a finite number"),
    "cumulative_regret": (r"(?i)[-+.,\de]*|inf", "a number"),
    "budget": (r"steps|episodes", "steps or episodes"),
    "arrays": (r"(run_[0-9a-f]{16})?", "a name such as run_0123456789abcdef"),
}


def tidy(results: Mapping[Pair, Curves]) -> Table:
    """One row for each problem, learner, seed and checkpoint."""
    parts = [_columns(pair, curves) for pair, curves in results.items()]
    return {
        name: np.concatenate([part[i] for part in parts] or [np.empty(0)]) for i, name in enumerate(_COLUMNS)
    }


def arrays_path(path: FilePath) -> Path:
    """Where the arrays of the CSV file at `path` are."""
    return Path(f"{path}.npz").expanduser()


def write(results: Mapping[Pair, Curves], policies: Mapping[Pair, Floats], path: FilePath) -> None:
    """Save the tidy table, every digit included, and the arrays beside it."""
    # A spreadsheet needs the byte-order mark to see UTF-8; other readers are happier without one.
    plain = all((problem + learner).isascii() for problem, learner in results)
    encoding, arrays = "utf-8" if plain else "utf-8-sig", dict[str, Any]()
    with replacing(path) as scratch, scratch.open("w", newline="", encoding=encoding) as file:
        writer = csv.writer(file)
        writer.writerow(_FILE_COLUMNS)
        for (problem, learner), curves in results.items():
            names = _name_runs(curves, policies.get((problem, learner)), arrays)
            columns = _columns((_guarded(problem), _guarded(learner)), curves, curves.budget, names)
            for row in zip(*(column.tolist() for column in columns), strict=True):
                cells = (cell if cell == cell else "" for cell in row)  # NaN was not recorded
                writer.writerow((*cells, _guarded(curves.settings), FORMAT_VERSION))
        if arrays:
            with replacing(arrays_path(path)) as beside:
                np.savez_compressed(beside, format_version=FORMAT_VERSION, **arrays)


def read(path: FilePath) -> tuple[dict[Pair, Curves], dict[Pair, Floats]]:
    """The curves and policies that `write` saved. Rows and columns may come in any order."""
    with reading(path) as file:
        sheet, at = _sheet(read_text(file, MAX_FILE_BYTES))
        table: dict[str, Any] = {}
        for name, (pattern, kind) in _FORMS.items():
            if name not in at and any(version[0] != "1" for version in table["format_version"]):
                raise ValueError(f"format version 2 has a column {name!r}, which is missing")
            cells = sheet.cells.take(at[name]).tolist() if name in at else [_SINCE_2[name]] * len(sheet.lines)
            if odd := [cell for cell in dict.fromkeys(cells) if not re.fullmatch(pattern, cell)]:
                raise ValueError(f"line {sheet.lines[cells.index(odd[0])]}: {name} is {odd[0]!r}, not {kind}")
            table[name] = cells
        for name in ("seed", "step", "episodes"):
            table[name] = np.array([int(cell.replace(",", ".").partition(".")[0]) for cell in table[name]])
        recorded = np.array(table["cumulative_regret"], str) != ""
        last = np.where(recorded, at.get("cumulative_regret", 0), at["regret"])
        table["regret"], table["reward"], sums = sheet.numbers(np.stack([at["regret"], at["reward"], last]))
        table["cumulative_regret"] = np.where(recorded, sums, np.nan)
        groups: dict[Pair, list[int]] = {}
        for row, (problem, learner) in enumerate(zip(table["problem"], table["learner"], strict=True)):
            groups.setdefault((_unguarded(problem), _unguarded(learner)), []).append(row)
        orders = {pair: _order(pair, rows, table, sheet.lines) for pair, rows in groups.items()}
    arrays = {}
    if any(table["arrays"]) and arrays_path(path).exists():
        with opened(arrays_path(path), "without it, the curves open but not their policies") as saved:
            if (version := int(saved["format_version"])) != FORMAT_VERSION:
                raise ValueError(f"its format version is {version}; this release reads {FORMAT_VERSION}")
            arrays = dict(saved)
    curves, policies = {}, {}
    for pair, order in orders.items():
        names = [table["arrays"][row] for row in order[:, -1]]
        kept = {
            field: np.stack([arrays[f"{name}.{field}"] for name in names])
            for field in ("policy", "returns", "lengths")
            if all(f"{name}.{field}" in arrays for name in names)
        }
        if "policy" in kept:
            policies[pair] = kept.pop("policy")
        figures = {name: table[name][order] for name in _MEASURES if not np.isnan(table[name][order]).all()}
        steps = table["step"][order[0] if table["budget"][order[0, 0]] == "steps" else order]
        settings, seeds = _unguarded(table["settings"][order[0, 0]]), table["seed"][order[:, 0]]
        curves[pair] = Curves(pair[1], settings, seeds, steps, **figures, **kept)
    return curves, policies


def _name_runs(curves: Curves, policies: Floats | None, arrays: dict[str, Any]) -> list[list[str]]:
    """Enter each seed's arrays in `arrays`, and return a column of the names that they have there."""
    fields = {"policy": policies, "returns": curves.returns, "lengths": curves.lengths}
    names = []
    for index in range(len(curves.seeds)):
        run = {field: by_seed[index] for field, by_seed in fields.items() if by_seed is not None}
        name = f"run_{digest(*run.values(), [part.shape for part in run.values()])}" if run else ""
        arrays |= {f"{name}.{field}": part for field, part in run.items()}
        names.append([name])
    return names


def _columns(pair: Pair, curves: Curves, *more: Any) -> list[NDArray[np.generic]]:
    names = [np.array(name, object) for name in pair]
    measures = [np.nan if (numbers := getattr(curves, name)) is None else numbers for name in _MEASURES]
    columns = np.broadcast_arrays(*names, curves.seeds[:, None], curves.steps, *measures, *more)
    return [column.ravel() for column in columns]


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
        if names.count(name) > 1 or name not in (*names, *_SINCE_2):
            raise ValueError(f"line {first + 1}: expected one column {name!r}, found {names.count(name)}")
    for _, cells in rows:
        cells += [""] * (len(names) - len(cells))  # an added column may be left unfinished
    sheet = Sheet.of(rows, separator, len(names))
    return sheet, dict(zip(names, sheet.indices.T, strict=True))


def _order(pair: Pair, rows: list[int], table: dict[str, Any], lines: Sequence[int]) -> Ints:
    """The rows of one problem and learner, as the grid of seeds by checkpoints that they must fill."""
    who, unit = f"{pair[1]!r} on {pair[0]!r}", table["budget"][rows[0]].removesuffix("s")
    counts = table["step" if unit == "step" else "episodes"]
    missing_sums = np.isnan(table["cumulative_regret"])
    grid: dict[tuple[int, int], int] = {}
    for row, seed, count in zip(rows, table["seed"][rows].tolist(), counts[rows].tolist(), strict=True):
        if any(table[name][row] != table[name][rows[0]] for name in ("settings", "budget")):
            raise ValueError(f"lines {lines[rows[0]]} and {lines[row]} give different settings for {who}")
        if missing_sums[row] != missing_sums[rows[0]]:
            raise ValueError(f"only one of lines {lines[rows[0]]} and {lines[row]} has a cumulative_regret")
        if (first := grid.setdefault((seed, count), row)) != row:
            raise ValueError(
                f"line {lines[row]} repeats the seed and {unit} of line {lines[first]}, for {who}"
            )
    seeds, stops = list(dict.fromkeys(seed for seed, _ in grid)), sorted({count for _, count in grid})
    if missing := next((key for key in product(seeds, stops) if key not in grid), None):
        raise ValueError(f"{who} has no row for seed {missing[0]} at {unit} {missing[1]}")
    return np.array([[grid[seed, count] for count in stops] for seed in seeds])
