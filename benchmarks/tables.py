"""Results as tables of numbers that print with their units, in Markdown."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import geometric_mean
from textwrap import fill
from typing import TypeAlias

OURS = "GridMDP"
_LINE_WIDTH = 118

Row: TypeAlias = dict[str, str | int | float]


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _with_unit(number: float, units: Mapping[str, float]) -> str:
    unit = next((name for name, size in units.items() if number >= size), list(units)[-1])
    return f"{_three_digits(number / units[unit])} {unit}"


class Seconds(float):
    """A time."""

    def __str__(self) -> str:
        return _with_unit(self, {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9})


class Bytes(float):
    """An amount of memory."""

    def __str__(self) -> str:
        return _with_unit(self, {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1})


class Ratio(float):
    """How many times as fast, or as large."""

    def __str__(self) -> str:
        return f"{_three_digits(self)}x"


def compared(ours: float, peers: Mapping[str, float]) -> Row:
    """Our time, each peer's, and how many times as fast we are as the fastest of them."""
    return {OURS: ours, **peers, "ratio": Ratio(min(peers.values()) / ours)}


def with_mean(rows: list[Row]) -> list[Row]:
    """These rows of models, and one more with the geometric mean of their ratios."""
    mean = geometric_mean(float(row["ratio"]) for row in rows)
    return [*rows, {"model": "**geometric mean**", "ratio": Ratio(mean)}]


def paragraph(text: str) -> str:
    """The text in lines that are short enough to read in an editor."""
    return fill(text, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


@dataclass(frozen=True)
class Table:
    """One section's results and its method. A row leaves out the columns that it has nothing for."""

    title: str
    note: str
    rows: list[Row]

    def markdown(self) -> str:
        """A heading, the table and its note. Figures are aligned to the right."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        columns = sorted(names, key=lambda name: name == "ratio")
        words = {name for row in self.rows for name, value in row.items() if isinstance(value, str)}
        lines = [
            columns,
            ["---" if name in words else "---:" for name in columns],
            *([_cell(row.get(name, "")) for name in columns] for row in self.rows),
        ]
        body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        return f"## {self.title}\n\n{body}\n\n{paragraph(self.note)}\n"


def _cell(value: str | float) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)
