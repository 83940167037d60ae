"""Colour scales: their ends, their bars and their keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Patch

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import number
from gridmdp_envs.rendering.colours import Heat
from planners.pictures.plots.axes import rgb

_BAR_INCHES = 0.7  # with its numbers and its label


@dataclass(frozen=True)
class Scale:
    """The user's `vmin`, `vmax` and `colorbar`."""

    vmin: float | None = None
    vmax: float | None = None
    colorbar: bool = True

    def __post_init__(self) -> None:
        ends = [number(name, end) for name in ("vmin", "vmax") if (end := getattr(self, name)) is not None]
        if len(ends) == 2 and ends[0] >= ends[1]:
            raise ValueError(f"vmin must be below vmax, not {self.vmin} and {self.vmax}")

    def ends(self, low: float, high: float) -> tuple[float, float]:
        """`low` and `high`, but for those that the user chose."""
        low = float(low if self.vmin is None else self.vmin)
        high = float(high if self.vmax is None else self.vmax)
        if low >= high and (self.vmin, self.vmax) != (None, None):  # every number is beyond the chosen end
            return (low, low + (abs(low) or 1)) if self.vmax is None else (high - (abs(high) or 1), high)
        return low, high

    def fit(self, heat: Heat) -> Heat:
        """`heat` with these ends."""
        low, high = self.ends(heat.low, heat.high)
        return replace(heat, low=low, high=high)

    def heat(self, numbers: Floats, name: str = "value") -> Heat:
        """Any numbers, on this scale."""
        finite = numbers[np.isfinite(numbers)]
        low, high = self.ends(finite.min(), finite.max()) if finite.size else self.ends(0.0, 0.0)
        return Heat(name, numbers, low, high, False)

    def draw(self, ax: Axes, heat: Heat, label: str, below: bool = False) -> Colorbar | None:
        """Add the colour bar if it is wanted, and a key for the colours that are not on it."""
        swatches = {heat.label(infinity): colour for infinity, colour in heat.infinities().items()}
        if self.colorbar and heat.high == heat.low and np.isfinite(heat.numbers).any():
            swatches[f"{label} {heat.label(heat.low)}"] = tuple(heat.scale(1)[0].tolist())
        if swatches:
            add_key(ax, [Patch(color=rgb(colour), label=text) for text, colour in swatches.items()])
        return _add_bar(ax, heat, label, below) if self.colorbar and heat.high > heat.low else None


def _add_bar(ax: Axes, heat: Heat, label: str, below: bool) -> Colorbar:
    shades = ScalarMappable(Normalize(heat.low, heat.high), ListedColormap(heat.scale(512) / 255))
    finite = heat.numbers[np.isfinite(heat.numbers)]
    extend = ("neither", "min", "max", "both")[(finite < heat.low).any() + 2 * (finite > heat.high).any()]
    if below:
        bar = ax.figure.colorbar(shades, ax=ax, location="bottom", shrink=0.5, label=label, extend=extend)
    else:
        _make_room(ax)
        bar = ax.figure.colorbar(shades, ax.inset_axes((1.03, 0, 0.035, 1)), label=label, extend=extend)
    bar.ax.spines["outline"].set_visible(False)
    bar.ax.tick_params(length=2, labelsize="small")
    if heat.name == "regret":
        bar.formatter = ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%")
    return bar


def _make_room(ax: Axes) -> None:
    """Narrow a subplot that no layout engine looks after, so that its bar stays clear of the next."""
    figure, slot = ax.figure.figure, ax.get_subplotspec()
    if slot is not None and figure.get_layout_engine() is None:
        box = slot.get_position(figure)
        room = min(_BAR_INCHES * figure.dpi / ax.figure.bbox.width, box.width / 2)
        ax.set_position((box.x0, box.y0, box.width - room, box.height))
        ax.set_in_layout(True)  # so that a later `tight_layout` still places it


def add_key(ax: Axes, handles: Sequence[Artist]) -> None:
    """Add entries to the legend in a row under the map."""
    earlier = ax.get_legend()
    entries = [*(filter(None, earlier.legend_handles) if earlier else []), *handles]
    ax.legend(
        handles=entries,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.8 if ax.get_xlabel() else 1.8,
        ncols=4,
        frameon=False,
        fontsize="small",
    )
