"""Learning curves as a tidy table, and that table as a CSV file.

The file is one plain rectangle, so that pandas and spreadsheets open it with no options. The settings
and the format version are therefore columns, and stay with their rows through any sorting or filtering.
"""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.files import replacing
from planners.learners.curves import MEASURES, Curves

Pair: TypeAlias = tuple[str, str]
Table: TypeAlias = dict[str, NDArray[np.generic]]

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**31
_COLUMNS = ("problem", "learner", "seed", "step", *MEASURES)
_FILE_COLUMNS = (*_COLUMNS, "settings", "format_version")
_HEADER = re.compile(
    r"^(?=.*\bproblem\b)(?=.*\blearner\b)(?=.*\bseed\b).*?\w[\"' ]*([,;\t|])", re.IGNORECASE | re.MULTILINE
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def tidy(results: Mapping[Pair, Curves]) -> Table:
    """One row for each problem, learner, seed and checkpoint."""
    parts = [_columns(pair, curves) for pair, curves in results.items()]
    return {
        name: np.concatenate([part[i] for part in parts] or [np.empty(0)]) for i, name in enumerate(_COLUMNS)
    }


def write(results: Mapping[Pair, Curves], path: str | os.PathLike[str]) -> None:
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


def read(path: str | os.PathLike[str]) -> dict[Pair, Curves]:
    """The curves in a file made by `write`. Rows and columns may come in any order."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ValueError("the file is over the limit of 2 GiB")
        groups: dict[Pair, list[_Row]] = {}
        for row in _rows(file.read_bytes().decode("utf-8-sig")):
            groups.setdefault(row.pair, []).append(row)
        if not groups:
            raise ValueError("there are no rows under the header")
        return {pair: _curves(pair, rows) for pair, rows in groups.items()}
    except UnicodeDecodeError:
        raise ValueError(f"{path}: this is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _columns(pair: Pair, curves: Curves) -> list[NDArray[np.generic]]:
    names = [np.array(name, object) for name in pair]
    measures = [getattr(curves, measure) for measure in MEASURES]
    return [c.ravel() for c in np.broadcast_arrays(*names, curves.seeds[:, None], curves.steps, *measures)]


def _guarded(text: str) -> str:
    """Keep a spreadsheet from taking `text` for a formula, a number or a date, and from trimming it."""
    return text if text[:1].isalpha() and text == text.strip() else f"'{text}'"


def _unguarded(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell


class _Row(NamedTuple):
    line: int
    pair: Pair
    settings: str
    seed: int
    step: int
    regret: float
    reward: float
    episodes: int


def _rows(text: str) -> Iterator[_Row]:
    lines = io.StringIO(text, newline="").readlines()
    headers = ((number, found) for number, line in enumerate(lines) if (found := _HEADER.match(line)))
    skipped, header = next(headers, (0, None))
    if header is None:
        raise ValueError(f"found no header with the columns {', '.join(_FILE_COLUMNS)}")
    reader = csv.reader(lines[skipped:], delimiter=header[1], skipinitialspace=True)
    names = [re.sub(r"[\s-]", "_", name.strip().lower()) for name in next(reader)]
    for name in _FILE_COLUMNS:
        if names.count(name) != 1:
            raise ValueError(f"line {skipped + 1}: expected one column {name!r}, found {names.count(name)}")
    records = [(skipped + reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    decimal_mark = _decimal_mark([cells for _, cells in records], names)
    for line, cells in records:
        try:
            if len(cells) <= max(map(names.index, _FILE_COLUMNS)) or "".join(cells[len(names) :]).strip():
                raise ValueError(f"expected {len(names)} cells, found {len(cells)}")
            yield _row(line, dict(zip(names, map(str.strip, cells), strict=False)), decimal_mark)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None


def _decimal_mark(records: list[list[str]], names: list[str]) -> str:
    """A comma if some number can be read no other way; 1,234 might be a whole number."""
    places = names.index("regret"), names.index("reward")
    numbers = (cell.strip() for cells in records for at in places for cell in cells[at : at + 1])
    return "," if any("," in cell and not _GROUPED.fullmatch(cell) for cell in numbers) else "."


def _row(line: int, cells: dict[str, str], decimal_mark: str) -> _Row:
    def number(name: str) -> float:
        pattern = rf"[-+]?(\d+[{decimal_mark}]?\d*|[{decimal_mark}]\d+)(e[-+]?\d+)?"
        if not re.fullmatch(pattern + "|inf" * (name == "regret"), cells[name], re.IGNORECASE):
            raise ValueError(f"{name} is {cells[name]!r}, not a plain number such as 1234{decimal_mark}5")
        return float(cells[name].replace(",", "."))

    def count(name: str) -> int:
        if not re.fullmatch(r"\d{1,18}([.,]00?)?", cells[name]):  # 1.000 may mean a thousand
            raise ValueError(f"{name} is {cells[name]!r}, not a plain whole number such as 1234")
        return int(re.split("[.,]", cells[name])[0])

    if count("format_version") != FORMAT_VERSION:
        raise ValueError(f"format version {cells['format_version']} is unknown; this release reads version 1")
    for name in ("problem", "learner", "settings"):
        if not cells[name]:
            raise ValueError(f"{name} is empty")
    return _Row(
        line,
        (_unguarded(cells["problem"]), _unguarded(cells["learner"])),
        _unguarded(cells["settings"]),
        count("seed"),
        count("step"),
        number("regret"),
        number("reward"),
        count("episodes"),
    )


def _curves(pair: Pair, rows: list[_Row]) -> Curves:
    """The rows of one problem and learner, which must fill a grid of seeds by steps."""
    who = f"{pair[1]!r} on {pair[0]!r}"
    grid: dict[tuple[int, int], _Row] = {}
    for row in rows:
        if row.settings != rows[0].settings:
            raise ValueError(f"lines {rows[0].line} and {row.line} give different settings for {who}")
        first = grid.setdefault((row.seed, row.step), row)
        if first is not row:
            raise ValueError(f"line {row.line} repeats the seed and step of line {first.line}, for {who}")
    seeds, steps = list(dict.fromkeys(row.seed for row in rows)), sorted({row.step for row in rows})
    missing = next(((seed, step) for seed in seeds for step in steps if (seed, step) not in grid), None)
    if missing:
        raise ValueError(f"{who} has no row for seed {missing[0]} at step {missing[1]}")
    measures = [
        np.array([[getattr(grid[seed, step], measure) for step in steps] for seed in seeds])
        for measure in MEASURES
    ]
    return Curves(pair[1], rows[0].settings, np.array(seeds), np.array(steps), *measures)
