"""A map and its layers on matplotlib axes, with the frames' colours and shapes. One unit is one cell."""

from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Patch, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.rendering import Board, Layers, colours, shapes
from gridmdp_envs.rendering.colours import Heat
from gridmdp_envs.rendering.text import ONE_STATE, printable
from planners.pictures.plots.axes import new_axes, plain, rgb

# The longest sides, in cells, at which a map still gets numbers, and symbols in every cell.
_NUMBERED_SIDE, _DETAILED_SIDE = 13, 64
_MARKERS_A_SIDE = 28


def draw_board(ax: Axes | None, board: Board, layers: Layers, label: str = "", rimmed: bool = False) -> Axes:
    """Draw on `ax` or on new axes. `label` goes beside the colour scale; `rimmed` leaves room for arrows."""
    rows, columns = board.looks.shape
    side, heat = max(rows, columns), Heat.of(board, layers)
    inches = min(0.9, 8 / columns, 5.2 / rows)
    ax = ax or new_axes(max(columns * inches + 1.6, 4.5), max(rows * inches + 0.8, 2.2))
    detailed = is_detailed(board)
    ax.imshow(
        colours.cell_colours(board, heat),
        interpolation="nearest" if side <= 300 else "antialiased",
        aspect=max(1.0, columns / rows / 30) * min(1.0, 30 * columns / rows),  # a corridor stays visible
    )
    if board.heights is not None and min(rows, columns) > 1 and np.ptp(board.heights) > 0:
        ax.contour(board.heights, levels=7, colors=[rgb(colours.INK)], linewidths=0.6, alpha=0.35)
    numbered = heat is not None and heat.name != "height" and is_numbered(board)
    if detailed:
        style = {"color": "white", "linewidth": min(1.5, 9 / side), "zorder": 1}
        ax.hlines(np.arange(1, rows) - 0.5, -0.5, columns - 0.5, **style)
        ax.vlines(np.arange(1, columns) - 0.5, -0.5, rows - 0.5, **style)
        draw_stamps(ax, board, shapes.stamps(board, layers, numbered))
        _write(ax, board, heat if numbered else None, crowded=rimmed or layers.policy is not None)
    else:
        stride = -(-side // _MARKERS_A_SIDE)
        draw_stamps(ax, board, shapes.sampled_arrows(board, layers, stride), stride)
    if side > _MARKERS_A_SIDE:
        draw_stamps(ax, board, shapes.landmarks(board), 1.3 * side / _MARKERS_A_SIDE, zorder=4)
    _rank_mistakes(ax, board, layers)
    if board.caption:
        ax.set_xlabel(plain(board.caption))
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), frame_on=False)
    for axis, count in ((ax.xaxis, columns), (ax.yaxis, rows)):
        axis.set_major_locator(
            ticker.MaxNLocator(min(count, _NUMBERED_SIDE if detailed else 5), integer=True, min_n_ticks=1)
        )
    ax.tick_params(length=0, labelsize="small", labelcolor=rgb(colours.MUTED))
    if heat is not None:
        which = ONE_STATE * (heat.name == "value" and board.hides_states)
        _add_scale(ax, heat, (label or heat.name) + which, below=columns > 4 * rows)
    return ax


def is_detailed(board: Board) -> bool:
    """Whether each cell has room for a symbol."""
    return int(max(board.looks.shape)) <= _DETAILED_SIDE


def is_numbered(board: Board) -> bool:
    """Whether each cell has room for a number."""
    return int(max(board.looks.shape)) <= _NUMBERED_SIDE


def _marker_size(board: Board) -> float:
    """The size in cells of a symbol that must be seen however large the map."""
    return 1.0 if is_detailed(board) else max(board.looks.shape) / _MARKERS_A_SIDE


def colour_map(name: str) -> LinearSegmentedColormap:
    """One of the frames' ramps."""
    return LinearSegmentedColormap.from_list(name, [rgb(colour) for colour in colours.RAMPS[name]])


def draw_stamps(
    ax: Axes, board: Board, stamps: list[shapes.Stamp], size: float = 1.0, zorder: int = 3
) -> None:
    """Draw each shape on its cells, `size` cells wide."""
    scale = size * np.array([1.0, 1 / float(ax.get_aspect())])
    for shape, cells in stamps:
        for points, colour in shape:
            polygons = list(_centres(board, cells)[:, None] + points * scale)
            drawn = PolyCollection(
                polygons, facecolors=[rgb(colour)], linewidths=0, zorder=zorder, clip_on=False
            )
            ax.add_collection(drawn, autolim=False)


def _centres(board: Board, cells: Ints) -> Floats:
    return np.column_stack((cells % board.width, cells // board.width)).astype(float)


def _write(ax: Axes, board: Board, heat: Heat | None, crowded: bool) -> None:
    """Numbers and tile characters as outlines, which fit their cells at any figure size."""

    def outline(text: str, cell: int, size: float, room: float, shift: float = 0.0) -> Path:
        path = TextPath((0, 0), text, size=1, usetex=False)
        box = path.get_extents()
        scale = min(size, room / box.width)
        row, column = divmod(cell, board.width)
        move = Affine2D().translate(-(box.x0 + box.x1) / 2, -0.36).scale(scale, -scale)
        return path.transformed(move.translate(column - shift, row - shift))

    paths = []
    for cell, symbol, has_icon in board.labels():
        size, shift = (0.24, 0.33) if crowded or heat or has_icon else (0.42, 0.0)
        paths.append(outline(printable(symbol), cell, size, 0.8, shift))
    if heat is not None:
        size, room = (shapes.NUMBER_HEIGHT, shapes.NUMBER_ROOM) if crowded else (0.28, 0.8)
        numbered = np.flatnonzero(~np.isnan(heat.numbers)).tolist()
        paths += [outline(heat.label(heat.numbers[s]), s, size, room) for s in numbered]
    drawn = PathCollection(paths, facecolors=[rgb(colours.INK)], linewidths=0, zorder=4)
    ax.add_collection(drawn, autolim=False)


def _rank_mistakes(ax: Axes, board: Board, layers: Layers) -> None:
    size, red = _marker_size(board), rgb(colours.RED)
    for rank, (x, y) in enumerate(_centres(board, layers.costliest()), start=1):
        corner = (x - size / 2, y - size / 2)
        ax.add_patch(
            Rectangle(corner, size, size, fill=False, color=red, linewidth=1.5, zorder=5, clip_on=False)
        )
        badge = {"boxstyle": "circle,pad=0.18", "color": red}
        inset = 0.36 if is_numbered(board) else 0.9 * size
        style = {"color": "white", "size": 8, "weight": "bold", "ha": "center", "va": "center_baseline"}
        ax.text(x + inset, y - inset, str(rank), style, bbox=badge, zorder=12 - rank)


def _add_scale(ax: Axes, heat: Heat, label: str, below: bool) -> None:
    swatches = {heat.label(infinity): colour for infinity, colour in heat.infinities().items()}
    if heat.high > heat.low:
        scale = ScalarMappable(Normalize(heat.low, heat.high), colour_map(heat.name))
        extend = "min" if heat.clipped else "neither"
        if below:
            bar = ax.figure.colorbar(scale, ax=ax, location="bottom", shrink=0.5, label=label, extend=extend)
        else:
            bar = ax.figure.colorbar(scale, ax.inset_axes((1.03, 0, 0.035, 1)), label=label, extend=extend)
        bar.ax.spines["outline"].set_visible(False)
        bar.ax.tick_params(length=2, labelsize="small")
        if heat.name == "regret":
            bar.formatter = ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%")
    elif np.isfinite(heat.numbers).any():
        swatches[f"{label} {heat.label(heat.low)}"] = colours.RAMPS[heat.name][0]
    if swatches:
        add_key(ax, [Patch(color=rgb(colour), label=text) for text, colour in swatches.items()])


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
