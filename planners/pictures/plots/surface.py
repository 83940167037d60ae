"""Values as a 3-D surface over the map, still or sweep by sweep."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LightSource
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.rendering import Board, Layers, Look, colours
from gridmdp_envs.rendering.colours import Pixels
from gridmdp_envs.sources.adapter import Adapter
from planners.pictures.gifs import check_gif, write_gif
from planners.pictures.overlays import Valued, held_values
from planners.pictures.plots.axes import check_dpi, rgb, warn
from planners.pictures.plots.scales import Scale
from planners.pictures.routes import futility_note
from planners.pictures.stage import required_board
from planners.scoring.optimum import optimum
from planners.solvers.problem import Problem, adapt
from planners.solvers.results import ConvergenceError, Snapshot
from planners.solvers.value_iteration import value_iteration

_SIZE = (6.4, 5.0)
_MOST_PATCHES_A_SIDE = 80
_MOST_FRAMES, _FINEST_DPI, _MOST_BYTES = 1000, 600, 2**30  # all frames are held until the GIF is written
_SETTLED = 1e-3  # of the range of values: a smaller error cannot be seen


def plot_surface(
    problem: Problem,
    values: ArrayLike | Valued | None = None,
    *,
    gamma: float | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Axes3D | None = None,
) -> Axes3D:
    """Plot values as a surface: an array, a planner's result or snapshot, or by default V* under `gamma`.

    The problem needs a map of at least 2 rows and 2 columns. Walls, goals and infinite values leave holes.
    `vmin` and `vmax` fix the vertical axis. `ax` must have been made with `projection="3d"`.
    """
    adapter = adapt(problem)
    board = _board(adapter)
    if ax is not None and not isinstance(ax, Axes3D):
        raise TypeError("a surface needs 3-D axes: make them with projection='3d'")
    values = optimum(adapter.mdp(gamma)) if values is None else values
    heights = _heights(board, held_values(values))
    span = Scale(vmin, vmax).ends(*_span([heights]))
    ax = ax or pyplot.figure(figsize=_SIZE, layout="constrained").add_subplot(projection="3d")
    _draw(ax, board, heights.clip(*span), span)
    warn(ax, futility_note(adapter.dynamics))
    return ax


def save_sweeps_gif(
    problem: Problem,
    path: str | os.PathLike[str],
    *,
    frames: int = 60,
    fps: float = 10,
    dpi: float = 90,
    gamma: float | None = None,
) -> Path:
    """Save value iteration's V_k as a moving surface, until it looks like V*, and return the path.

    Args:
        problem: An environment with a map of at least 2 rows and 2 columns.
        path: A `.gif` file, written whole or not at all.
        frames: The most to show, from 2 to 1000 and within 1 GiB in all. They are evenly spaced.
        fps: Frames a second, from 0.01 to 50.
        dpi: From 10 to 600.
        gamma: The discount, in place of the problem's own.
    """
    adapter = adapt(problem)
    board, mdp, frames = _board(adapter), adapter.mdp(gamma), whole_number("frames", frames, 2)
    check_gif(path, fps)
    frame_bytes = check_dpi(dpi, _SIZE) + 8 * board.looks.size
    if frames > (most := int(min(_MOST_FRAMES, _MOST_BYTES / frame_bytes))) or dpi > _FINEST_DPI:
        raise ValueError(
            f"dpi can be at most {_FINEST_DPI}, and at this dpi and size of map frames can be at most {most},"
            f" not dpi={dpi:g} and frames={frames}"
        )
    kept = _sweeps(board, mdp, frames)
    sweeps, span = list(kept), _span(list(kept.values()))
    canvas = FigureCanvasAgg(Figure(figsize=_SIZE, dpi=dpi))
    ax: Axes3D = canvas.figure.add_axes((0, 0.04, 1, 0.96), projection="3d")

    def picture(sweep: int) -> Pixels:
        ax.clear()
        _draw(ax, board, kept[sweep], span)
        ax.text2D(0, 0.93, f"Sweep {sweep}", size="x-large", transform=ax.transAxes)
        style = {"color": rgb(colours.RED), "ha": "center", "size": "small"}
        ax.text2D(0.5, 0.88, futility_note(mdp), transform=ax.transAxes, **style)
        canvas.draw()  # type: ignore[no-untyped-call]
        return np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]

    samples = [picture(sweeps[index]) for index in (0, len(sweeps) // 4, len(sweeps) // 2, -1)]
    return write_gif(path, map(picture, sweeps), samples, fps)


def _sweeps(board: Board, mdp: MDP, frames: int) -> dict[int, Floats]:
    """The surfaces of evenly spaced sweeps. One run finds how many it takes, and a second keeps those."""
    final = _heights(board, optimum(mdp).values)
    low, high = _span([final, np.zeros(1)])
    kept, last = {0: _heights(board, np.zeros(mdp.n_states))}, 0

    def count(snapshot: Snapshot) -> None:
        nonlocal last
        last = snapshot.iteration
        if not (np.abs(_heights(board, snapshot.values) - final) > _SETTLED * (high - low)).any():
            raise StopIteration

    def keep(snapshot: Snapshot) -> None:
        if snapshot.iteration in np.linspace(0, last, frames).round():
            kept[snapshot.iteration] = _heights(board, snapshot.values)
        if snapshot.iteration >= last:
            raise StopIteration

    for callback in (count, keep):
        with suppress(StopIteration, ConvergenceError):
            value_iteration(mdp, callback=callback)
    return kept


def _board(adapter: Adapter) -> Board:
    board = required_board(adapter, "a surface")
    if min(board.looks.shape) < 2:
        raise ValueError(
            f"a surface needs at least 2 rows and 2 columns, not {board.looks.shape}: use plot_values"
        )
    return board


def _heights(board: Board, given: ArrayLike) -> Floats:
    """`(H, W)`, NaN where there is no surface. That includes a goal, whose 0 would be a spike."""
    values = Layers.on(board, values=given).values
    assert values is not None
    return np.where(np.isfinite(values), values, np.nan).reshape(board.looks.shape)


def _span(surfaces: list[Floats]) -> tuple[float, float]:
    numbers = np.concatenate([surface[~np.isnan(surface)] for surface in surfaces])
    low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 0.0)
    return low, high if high > low else low + (abs(low) or 1.0)


def _draw(ax: Axes3D, board: Board, heights: Floats, span: tuple[float, float]) -> None:
    rows, columns = heights.shape
    # Each cell is a patch whose corners are the means of the cells that meet there.
    padded = np.pad(heights, 1, constant_values=np.nan)
    around = np.ma.masked_invalid([padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]])
    corners = around.mean(axis=0).filled(span[0])
    faces = np.ones((rows, columns, 4))
    faces[..., :3] = colours.Heat("value", heights, *span, False).colours() / 255
    slope = LightSource(315, 60).hillshade(
        (corners - span[0]) / (span[1] - span[0]) * max(rows, columns) / 2, fraction=1
    )
    faces[..., :3] *= 0.82 + 0.18 * slope[:-1, :-1, None]
    faces[np.isnan(heights)] = 0
    y, x = np.indices(corners.shape) - 0.5
    patches = {"rcount": _MOST_PATCHES_A_SIDE, "ccount": _MOST_PATCHES_A_SIDE}
    ax.computed_zorder = False
    surface = ax.plot_surface(x, y, corners, facecolors=faces, shade=False, **patches)
    surface.set(edgecolor=(*rgb(colours.INK), 0.25), linewidth=0.25)
    for look, marker, colour in ((Look.START, "s", colours.AGENT), (Look.GOAL, "*", colours.GOLD)):
        row, column = np.nonzero(board.looks == look)
        style = {"marker": marker, "s": 260 if look == Look.GOAL else 40, "depthshade": False, "zorder": 3}
        ax.scatter(
            column, row, corners[row + 1, column], color=rgb(colour), edgecolor=rgb(colours.INK), **style
        )
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), zlim=span, xlabel="column", ylabel="row")
    ax.set_box_aspect((max(columns, rows / 3), max(rows, columns / 3), 0.55 * max(rows, columns)), zoom=1.05)
    ax.view_init(elev=28, azim=-112)
    ax.zaxis.set_rotate_label(False)
    ax.set_zlabel("value", rotation=90)
    ax.locator_params(nbins=5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_major_locator().set_params(integer=True)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color("0.96")
    ax.grid(False)
