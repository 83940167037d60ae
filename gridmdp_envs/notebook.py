"""What notebooks display: text, tables and pictures. IPython is used only where it is already running."""

import base64
import io
import sys
import time
from collections.abc import Iterable
from html import escape
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROWS_SHOWN = 30


class Text(str):
    """A string that a notebook shows line by line, without quotes."""

    __slots__ = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        for number, line in enumerate(self.splitlines()):
            if number:
                printer.break_()
            printer.text(line)


def in_notebook() -> bool:
    """Whether output goes to a page. Spyder has a kernel too, but its console runs no scripts."""
    if (ipython := sys.modules.get("IPython")) is None or "spyder_kernels" in sys.modules:
        return False
    return hasattr(ipython.get_ipython(), "kernel")


def progress_console() -> Any:
    """Where a progress bar goes. On a page it can only move if ipywidgets is there."""
    from rich.console import Console

    off = False if in_notebook() and not find_spec("ipywidgets") else None
    return Console(stderr=True, force_jupyter=off, force_terminal=off)


def display(shown: object, **options: bool) -> Any:
    """Add to the output of the running cell."""
    return import_module("IPython.display").display(shown, **options)


def png(pixels: NDArray[np.uint8]) -> str:
    """A picture as a PNG file in base 64."""
    from PIL import Image

    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return base64.b64encode(file.getvalue()).decode()


def html_table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]], total: int) -> str:
    """A table of `rows`, which are the first of `total`. Whatever it is given stays text."""

    def line(tag: str, cells: Iterable[object]) -> str:
        texts = (f"{cell + 0.0:.6g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{html_text(text)}</{tag}>" for text in texts) + "</tr>"

    body = [line("td", row) for row in rows]
    rest = f"<p>The first {len(body)} of {total:,} rows.</p>" * (total > len(body))
    table = f"<table><thead>{line('th', header)}</thead><tbody>{''.join(body)}</tbody></table>"
    return f"<p>{html_text(title)}</p>{table}{rest}"


def html_text(text: str) -> str:
    """`text` as HTML that neither the browser nor a notebook's MathJax takes for markup."""
    return f'<span class="tex2jax_ignore mathjax_ignore">{escape(text).replace("$", "<span>$</span>")}</span>'


class InlineWindow:
    """A notebook's stand-in for a window: one picture under each cell that draws, redrawn in place."""

    dismissed = False

    def __init__(self) -> None:
        self._cell: int | None = None
        self._output: Any = None

    def show(self, frame: NDArray[np.uint8]) -> None:
        """Put `frame` under the running cell."""
        bundle = {"image/png": png(frame), "text/plain": "<GridMDP frame>"}
        cell = sys.modules["IPython"].get_ipython().execution_count
        if cell == self._cell:
            self._output.update(bundle, raw=True)
        else:
            self._cell, self._output = cell, display(bundle, raw=True, display_id=True)

    def wait(self, seconds: float) -> None:
        """Leave the frame on show."""
        time.sleep(seconds)

    def close(self) -> None:
        """The last frame stays in the notebook."""
