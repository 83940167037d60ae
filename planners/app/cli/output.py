"""Results on stdout, and the files that they go to."""

import json
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from planners.app.cli.messages import one_line

PICTURES = (".png", ".pdf", ".svg")
MOST_ROWS = 50  # of a map that is printed
_PIPE_WIDTH = 200


def width() -> int:
    """The characters that fit on a line."""
    return Console().width if sys.stdout.isatty() else _PIPE_WIDTH


def print_heading(text: str) -> None:
    """Print one line, in bold on a terminal."""
    Console().print(Text(text, style="bold"), soft_wrap=True)


def print_table(columns: Mapping[str, str], rows: Iterable[Iterable[object]]) -> None:
    """Print `rows` under the headings in `columns`, and `None` as a dash.

    Each heading maps to a format that begins with its alignment, such as `<` or `>.3g`.
    """
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, form in columns.items():
        is_prose = heading == list(columns)[-1] and form == "<"
        table.add_column(heading, justify="left" if form[0] == "<" else "right", no_wrap=not is_prose)
    for row in rows:
        cells = zip(row, columns.values(), strict=True)
        table.add_row(*(Text("-" if cell is None else one_line(format(cell, form))) for cell, form in cells))
    Console(width=width()).print(table)


def as_json(record: Mapping[str, object]) -> str:
    """Strict JSON, in which an infinity is the string `"Infinity"` or `"-Infinity"`."""
    return json.dumps(_plain(record), allow_nan=False)


def _plain(item: object) -> object:
    if isinstance(item, list):
        with suppress(TypeError, ValueError):  # most need no change, and the encoder finds that out faster
            json.dumps(item, allow_nan=False)
            return item
    if isinstance(item, np.ndarray | np.generic):
        return item.tolist() if np.isfinite(item).all() else _plain(item.tolist())
    if isinstance(item, Mapping):
        return {name: _plain(value) for name, value in item.items()}
    if isinstance(item, list | tuple):
        return list(map(_plain, item))
    return json.dumps(item) if isinstance(item, float) and not math.isfinite(item) else item


def check_outputs(paths: Iterable[Path], suffixes: Sequence[str], inputs: Iterable[str] = ()) -> None:
    """Refuse, ahead of the work, a path that cannot be written or that is one of the `inputs`."""
    sources = [os.path.expanduser(source) for source in inputs]  # noqa: PTH111, as `Path` refuses ~$a.txt
    for path in paths:
        target = path.expanduser().resolve()
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")
        if any(_is_same_file(target, source) for source in sources):
            raise ValueError(f"cannot write {path}: it is an input of this command")
        if target.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        if not target.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {target.parent}")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise ValueError(f"cannot write {path}: permission denied")


def _is_same_file(target: Path, source: str) -> bool:
    """Two names can differ and mean one file, as where letter case does not count."""
    try:
        return target.samefile(source)
    except OSError:
        return str(target) == os.path.realpath(source)


def note_saved(path: Path) -> None:
    """Say so on stderr, since stdout holds only the result."""
    print(f"Saved {one_line(str(path))}", file=sys.stderr)
