"""Text and JSON as a rectangle of cells that remember where they stood."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats, Ints
from planners.files.arrays import check_size

_SEPARATORS = "\t;|,"  # the comma is last, since beside any other it is a decimal mark
_NUMBER = re.compile(r"[-+−]?((\d+([.,]\d*)*|[.,]\d+)(e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE)  # noqa: RUF001
_GROUPED = re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}")


class Sheet(NamedTuple):
    """Cells of text.

    Attributes:
        cells: An array of `str` objects.
        names: The header, if there is one.
        lines: The line of each row, in a text file.
        title: All the text above the cells.
        separator: What stood between the cells.
    """

    cells: NDArray[Any]
    names: Sequence[str] | None = None
    lines: Sequence[int] | None = None
    title: str = ""
    separator: str = ""

    def fault(self, index: int | np.integer[Any], complaint: str) -> ValueError:
        """An error about the cell at a flat `index`."""
        at = [int(axis) for axis in np.unravel_index(index, self.cells.shape)]
        place = f"entry {at}" if self.lines is None else f"line {self.lines[at[0]]}, column {at[1] + 1}"
        return ValueError(f"{place}: {self.cells.flat[index][:40]!r} {complaint}")

    def numbers(self, indices: Ints) -> Floats:
        """The cells at flat `indices`, written with decimal points or else with decimal commas."""
        texts = self.cells.ravel()[indices.ravel()].tolist()
        commas = any("," in text for text in texts) and not any("." in text for text in texts)
        mark = "," if commas else "."
        if commas or self.separator == ";":
            marked = [at for at, text in enumerate(texts) if mark in text]
            if marked and all(_GROUPED.fullmatch(texts[at]) for at in marked) and len(marked) < len(texts):
                raise self.fault(indices.flat[marked[0]], "could be a fraction or thousands: add a decimal")
        numbers = np.empty(len(texts))
        for at, text in enumerate(texts):
            try:
                numbers[at] = float(text.replace(mark, ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
            except ValueError:
                raise self.fault(indices.flat[at], f"is not a plain number such as 1234{mark}5") from None
        return numbers.reshape(indices.shape)


def is_number(cell: str) -> bool:
    """Whether `cell` looks like a number, with either decimal mark."""
    return len(cell) < 100 and bool(_NUMBER.fullmatch(cell))


def read_text(path: Path, limit: int) -> str:
    """A UTF-8 file of at most `limit` bytes."""
    check_size(path.stat().st_size, limit)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError("this is not UTF-8 text: save it as UTF-8 ('CSV UTF-8' in a spreadsheet)")
    return text


def text_sheet(text: str, is_data: Callable[[str], bool]) -> Sheet:
    """The table in `text`. Leading lines with cells that are not data are its titles and its header."""
    rows, separator = _rows(text, is_data)
    first = _first_data_line(rows, is_data)
    headings = [_uncommented(rows.pop(line)) for line in list(rows) if line < first]
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    for line, row in rows.items():
        if len(row) < width or any(row[width:]):
            raise ValueError(f"line {line} has {len(row)} cells, where most lines have {width}")
        del row[width:]
    cells = np.array(list(rows.values()), object)
    used = np.flatnonzero((cells != "").any(axis=0))
    margin, end = used[0], used[-1] + 1
    if headings and separator != " " and 1 < width < len(headings[-1]):
        raise ValueError(f"the header has {len(headings[-1])} cells, where most lines have {width}")
    header = next((row for row in reversed(headings) if _names_each_column(row, margin, end, width)), None)
    if header is not None:
        header = ["", *header] if len(header) < end else header
        end = max(end, len(header))  # a column that has a name is no margin, even if it is empty
    title = " ".join(cell for row in headings for cell in row if cell)
    return Sheet(cells[:, margin:end].copy(), header and header[margin:], list(rows), title, separator)


def _rows(text: str, is_data: Callable[[str], bool]) -> tuple[dict[int, list[str]], str]:
    """The cells of each line that has any, by line number, and their separator."""
    lines = text.split("\n")
    filled = [line for line in lines if line.strip(f'{_SEPARATORS}" ')]
    typical = filled[2 * len(filled) // 3].strip() if filled else ""
    separator = next((mark for mark in _SEPARATORS if mark in typical), "," if is_data(typical) else " ")
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[reader.line_num] = cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None
    if not rows:
        raise ValueError("the file is empty")
    return rows, separator


def _first_data_line(rows: dict[int, list[str]], is_data: Callable[[str], bool]) -> int:
    """The first line with data wherever the last has, or with numbers that cannot be a header's."""
    last = list(map(is_data, rows[max(rows)]))
    for line, row in rows.items():
        numbers = sorted(filter(is_number, row), key=lambda cell: (len(cell), cell))
        labels = [str(number) for number in range(len(numbers) + 1)]
        are_labels = numbers in (labels[:-1], labels[1:]) and numbers != row[:1]
        has_a_typo = 2 * len(numbers) >= len(row) and not are_labels
        like_last = any(last) and all(map(is_data, compress(row, last)))
        if all(map(is_data, row)) or (len(row) == len(last) and (like_last or has_a_typo)):
            return line
    raise ValueError(f"no line holds numbers or actions; line {line} begins with {row[0][:40]!r}")


def _uncommented(row: list[str]) -> list[str]:
    """A heading without the `#` of `np.savetxt`, and without empty cells at its end."""
    row = row[1:] if row[0] == "#" else [row[0].lstrip("# "), *row[1:]]
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def _names_each_column(row: list[str], margin: int, end: int, width: int) -> bool:
    """Whether a heading is the header. An index column may go without a name."""
    return (end <= len(row) <= width or len(row) == end - 1 > 1) and all(row[margin + 1 :])


def parse_json(text: str) -> Any:
    """The value in `text`, in which no object may have a key twice."""

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(mapping := dict(pairs)) < len(pairs):
            raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} comes twice")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: not JSON ({error.msg})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply to be a table") from None


def nested_sheet(data: Any, n_states: int) -> Sheet:
    """Nested lists, a list of records, or an object with an entry for each state."""
    if isinstance(data, dict) and data:
        entries = list(data.values())
        if len(data) < n_states and all(isinstance(e, dict) and len(e) == n_states for e in entries):
            data = {state: {name: data[name].get(state) for name in data} for state in entries[0]}  # pandas
        data = [{"state": state, **_record(entry)} for state, entry in data.items()]
    names = None
    if isinstance(data, list) and data and all(isinstance(record, dict) for record in data):
        names = list(data[0])
        if odd := [at for at, record in enumerate(data) if record.keys() != data[0].keys()]:
            raise ValueError(f"entry [{odd[0]}] does not have the same fields as entry [0]")
        data = [[_as_text(record[name]) for name in names] for record in data]
    items = np.array(data, object)
    if not 0 < items.ndim <= 3 or not items.size:
        raise ValueError("expected a list with an entry for each state")
    if any(isinstance(item, list) for item in items.flat):
        sizes = [len(item) if isinstance(item, list) else 1 for item in items.flat]
        odd = [at for at, size in enumerate(sizes) if size != sizes[0]] or [0]
        raise ValueError(f"the lists differ in length or depth, from number {odd[0]} on")
    return Sheet(np.vectorize(_as_text, [object])(items), names)


def _record(entry: object) -> dict[str, object]:
    if isinstance(entry, list):
        return {str(action): item for action, item in enumerate(entry)}
    return entry if isinstance(entry, dict) else {"action": entry}


def _as_text(item: object) -> str:
    return "" if item is None else str(item).strip()
