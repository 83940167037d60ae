"""Results as tables of numbers that print with their units, in Markdown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

OURS = "GridMDP"
_LAST_COLUMNS = ("ratio", "target", "met")

Row: TypeAlias = dict[str, str | int | float | bool]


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


def verdict(ratio: float, target: float | None) -> Row:
    """The last columns of a row whose ratio should reach `target`, if it has one."""
    judged: Row = {} if target is None else {"target": Ratio(target), "met": bool(ratio >= target)}
    return {"ratio": Ratio(ratio)} | judged


def compared(ours: float, peers: Mapping[str, float], target: float | None) -> Row:
    """Our time, each peer's, and how many times as fast we are as the fastest of them."""
    return {OURS: ours, **peers, **verdict(min(peers.values()) / ours, target)}


def limited(ours: Seconds | Bytes, limit: Seconds | Bytes) -> Row:
    """A figure that has a limit in place of a peer."""
    return {OURS: ours, "target": f"under {limit}", "met": bool(ours < limit)}


@dataclass(frozen=True)
class Table:
    """One section's results. A row leaves out the columns that it has nothing for."""

    title: str
    note: str
    rows: list[Row]

    def markdown(self) -> str:
        """A heading, the table and its note."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        columns = sorted(names, key=lambda name: _LAST_COLUMNS.index(name) if name in _LAST_COLUMNS else -1)
        lines = [columns, *([_cell(row.get(name, "")) for name in columns] for row in self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
        body = "\n".join(f"| {' | '.join(cells)} |" for cells in padded)
        return f"### {self.title}\n\n{body}\n\n{self.note}\n"


def _cell(value: str | float) -> str:
    if isinstance(value, bool):
        return "yes" if value else "**no**"
    return f"{value:,}" if isinstance(value, int) else str(value)
