"""A map and its layers on matplotlib axes, with the frames' colours and shapes. One unit is one cell."""

from functools import lru_cache

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.rendering import Board, Layers, colours, shapes
from gridmdp_envs.rendering.colours import Heat
from gridmdp_envs.rendering.rewards import cell_rewards
from gridmdp_envs.rendering.text import ONE_STATE, printable
from planners.pictures.plots.axes import new_axes, plain, rgb
from planners.pictures.plots.scales import Scale

# The longest sides, in cells, at which a map still gets numbers, and symbols in every cell.
NUMBERED_SIDE, _DETAILED_SIDE = 13, 64
_MARKERS_A_SIDE = 28


def draw_board(
    ax: Axes | None,
    board: Board,
    layers: Layers,
    scale: Scale,
    label: str = "",
    rimmed: bool = False,
    inches: float = 0.9,
) -> Axes:
    """Draw on `ax` or on new axes. `label` goes beside the colour scale; `rimmed` leaves room for arrows.

    On new axes, a cell is at most `inches` wide.
    """
    rows, columns = board.looks.shape
    side, heat = max(rows, columns), Heat.of(board, layers)
    heat = heat and scale.fit(heat)
    inches *= min(1, 9 / columns, 5.8 / rows)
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
        draw_stamps(ax, board, shapes.stamps(board, layers, numbered or (rimmed and heat is None)))
        if side <= _MARKERS_A_SIDE:
            _write_rewards(ax, board, heat if numbered else None, rimmed)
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
            ticker.MaxNLocator(min(count, NUMBERED_SIDE if detailed else 5), integer=True, min_n_ticks=1)
        )
    ax.tick_params(length=0, labelsize="small", labelcolor=rgb(colours.MUTED))
    if heat is not None:
        which = ONE_STATE * (heat.name == "value" and board.hides_states)
        scale.draw(ax, heat, (label or heat.name) + which, below=columns > 4 * rows)
    return ax


def is_detailed(board: Board) -> bool:
    """Whether each cell has room for a symbol."""
    return int(max(board.looks.shape)) <= _DETAILED_SIDE


def is_numbered(board: Board) -> bool:
    """Whether each cell has room for a number."""
    return int(max(board.looks.shape)) <= NUMBERED_SIDE


def _marker_size(board: Board) -> float:
    """The size in cells of a symbol that must be seen however large the map."""
    return 1.0 if is_detailed(board) else max(board.looks.shape) / _MARKERS_A_SIDE


def draw_stamps(
    ax: Axes, board: Board, stamps: list[shapes.Stamp], size: float = 1.0, zorder: int = 3
) -> None:
    """Draw each shape on its cells, `size` cells wide."""
    scale = size * np.array([1.0, 1 / float(ax.get_aspect())])
    for shape, cells in stamps:
        for points, colour in shape:
            polygons = list(cell_centres(board, cells)[:, None] + points * scale)
            drawn = PolyCollection(
                polygons, facecolors=[rgb(colour)], linewidths=0, zorder=zorder, clip_on=False
            )
            ax.add_collection(drawn, autolim=False)


def cell_centres(board: Board, cells: Ints) -> Floats:
    """`(N, 2)`: the x and y of each cell."""
    return np.column_stack((cells % board.width, cells // board.width)).astype(float)


def lettered(text: str, x: float, y: float, size: float, room: float, weight: str = "normal") -> Path:
    """`text` around a point as an outline, which fits its cell at any figure size.

    `size` is negative on axes whose y runs upward.
    """
    path, left, width = _outline(text, weight)
    scale = min(abs(size), room / width)
    return path.transformed(
        Affine2D().translate(-left - width / 2, -0.36).scale(scale, -np.sign(size) * scale).translate(x, y)
    )


@lru_cache(maxsize=1024)
def _outline(text: str, weight: str) -> tuple[Path, float, float]:
    path = TextPath((0, 0), text, size=1, prop=FontProperties(weight=weight), usetex=False)
    return path, path.vertices[:, 0].min(), np.ptp(path.vertices[:, 0])


def draw_text(ax: Axes, paths: list[Path]) -> None:
    """Draw outlines in ink."""
    ax.add_collection(
        PathCollection(paths, facecolors=[rgb(colours.INK)], linewidths=0, zorder=4), autolim=False
    )


def _write(ax: Axes, board: Board, heat: Heat | None, crowded: bool) -> None:
    """Tile characters and numbers."""
    paths, centres = [], cell_centres(board, np.arange(board.looks.size))
    for cell, symbol, has_icon in board.labels():
        size, shift = (0.24, 0.33) if crowded or heat or has_icon else (0.42, 0.0)
        x, y = centres[cell] - shift
        paths.append(lettered(printable(symbol), x, y, size, 0.8))
    if heat is not None:
        size, room = (shapes.NUMBER_HEIGHT, shapes.NUMBER_ROOM) if crowded else (0.28, 0.8)
        for cell in np.flatnonzero(~np.isnan(heat.numbers)).tolist():
            x, y = centres[cell]
            paths.append(lettered(heat.label(heat.numbers[cell]), x, y, size, room))
    draw_text(ax, paths)


def _write_rewards(ax: Axes, board: Board, heat: Heat | None, rimmed: bool) -> None:
    """Each reward on a white tag: in the lower left corner of its cell, or the middle of an exit."""
    rewards, tags, paths = cell_rewards(board), [], []
    cells, acting = np.flatnonzero(~np.isnan(rewards)), board.acting()
    size, room = (shapes.TAG_HEIGHT, shapes.TAG_ROOM) if is_numbered(board) else (0.36, 0.85)
    for cell, centre in zip(cells, cell_centres(board, cells), strict=True):
        central = board.exits[cell] and (heat is None or np.isnan(heat.numbers[cell]))
        zoom = 1.5 if central and is_numbered(board) else 0.6 if rimmed and acting[cell] else 1
        text = lettered(colours.signed(rewards[cell]), 0, 0, zoom * size, zoom * room)
        half = np.array((np.ptp(np.asarray(text.vertices)[:, 0]) / 2 + 0.02, 0.55 * zoom * size))
        middle = centre if central else centre + (shapes.TAG_CORNER - half) * (-1, 1)
        tags.append(shapes.box(*half) + middle)
        paths.append(text.transformed(Affine2D().translate(*middle)))
    if tags:
        ax.add_collection(PolyCollection(tags, facecolors="white", linewidths=0, zorder=3.8), autolim=False)
        draw_text(ax, paths)


def _rank_mistakes(ax: Axes, board: Board, layers: Layers) -> None:
    size, red = _marker_size(board), rgb(colours.RED)
    for rank, (x, y) in enumerate(cell_centres(board, layers.costliest()), start=1):
        corner = (x - size / 2, y - size / 2)
        ax.add_patch(
            Rectangle(corner, size, size, fill=False, color=red, linewidth=1.5, zorder=5, clip_on=False)
        )
        badge = {"boxstyle": "circle,pad=0.18", "color": red}
        inset = 0.36 if is_numbered(board) else 0.9 * size
        style = {"color": "white", "size": 8, "weight": "bold", "ha": "center", "va": "center_baseline"}
        ax.text(x + inset, y - inset, str(rank), style, bbox=badge, zorder=12 - rank)
