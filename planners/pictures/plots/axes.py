"""What the plots have in common: their axes, their style and their files."""

import math
import os
import textwrap
from collections.abc import Iterable, Iterator
from itertools import cycle, islice

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from gridmdp_envs.files import replacing
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import number
from gridmdp_envs.rendering.colours import RED, Colour
from gridmdp_envs.rendering.text import printable

# Okabe and Ito's colours, each with its own dashes so that lines differ in greyscale too.
_LINE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
BLUE = (0, 114, 178)
_LEAST_DPI, _MOST_PIXELS = 10, 100_000_000


def rgb(colour: Colour) -> tuple[float, float, float]:
    """A colour as matplotlib takes it."""
    return colour[0] / 255, colour[1] / 255, colour[2] / 255


def plain(text: object) -> str:
    """A user's label, in which dollar signs are not mathematics."""
    return "\n".join(line and printable(line) for line in str(text).split("\n")).replace("$", r"\$")


def warn(ax: Axes, warning: str, under: str = "") -> Axes:
    """`ax` with `warning`, if there is one, as its title or `under` one."""
    if warning:
        ax.set_title(
            "\n".join(filter(None, [under, textwrap.fill(warning, 48)])), color=rgb(RED), size="medium"
        )
    return ax


def check_dpi(dpi: object, inches: Iterable[float]) -> float:
    """The pixels of a figure of that size, if memory can hold them."""
    pixels = math.prod(side * number("dpi", dpi) for side in inches)
    if number("dpi", dpi) < _LEAST_DPI or pixels > _MOST_PIXELS:
        raise ValueError(
            f"dpi must be at least {_LEAST_DPI} and give at most {_MOST_PIXELS:,} pixels, unlike {dpi!r}"
        )
    return pixels


def line_styles(ax: Axes) -> Iterator[tuple[str, object]]:
    """An endless supply of `(colour, dashes)`, going on from the lines that `ax` already has."""
    used = len(ax.get_legend_handles_labels()[0])
    return islice(zip(cycle(_LINE_COLOURS), cycle(_DASHES), strict=True), used, None)


def new_axes(width: float, height: float) -> Axes:
    """The axes of a new figure of that many inches."""
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def chart_axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """`ax` or new axes, labelled, with a faint grid and no box."""
    ax = ax or new_axes(6.4, 4.0)
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
    return ax


def mark_infinities(ax: Axes, x: Floats, y: Floats, colour: ColorType, tier: int = 0) -> None:
    """Mark each infinite `y`, which matplotlib would skip, `tier` rows beyond the top or bottom edge."""
    for infinity, edge, marker in ((np.inf, 1 + 0.025 * tier, "^"), (-np.inf, -0.025 * tier, "v")):
        if (at := x[y == infinity]).size:
            place = ax.get_xaxis_transform()
            ax.plot(at, np.full(at.size, edge), marker, ms=4, color=colour, transform=place, clip_on=False)


def save_plot(ax: Axes, path: str | os.PathLike[str], dpi: float = 150) -> None:
    """Write the figure that holds `ax`, whole or not at all, and close it.

    The suffix of `path` sets the format. `dpi` is at least 10, and may give up to 100 million pixels.
    """
    figure = ax.figure.figure
    check_dpi(dpi, figure.get_size_inches().tolist())
    with replacing(path) as scratch:
        if not scratch.suffix:
            raise ValueError(f"cannot tell a picture format from {path}: end it in .png, .pdf or .svg")
        figure.savefig(scratch, dpi=dpi, bbox_inches="tight")
    pyplot.close(figure)
