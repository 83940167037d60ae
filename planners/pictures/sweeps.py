"""A planner's iterations, as frames to step through."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.model.places import Carrying
from gridmdp_envs.rendering import Board, Layers, colours
from gridmdp_envs.rendering.backdrop import Placement, draw_map, draw_scale
from gridmdp_envs.rendering.colours import Heat, Pixels
from gridmdp_envs.rendering.drawing import lettering, place, surface_over
from planners.pictures.gifs import check_fps
from planners.pictures.player import Animation
from planners.pictures.stage import chosen_board
from planners.solvers.problem import Problem, adapt
from planners.solvers.results import ConvergenceError, Snapshot
from planners.solvers.value_iteration import value_iteration

_MOST_FRAMES = 300
_MARGIN, _HEADING, _FOOTER, _NARROWEST = 16, 40, 30, 448


def animate_sweeps(
    problem: Problem,
    method: Callable[..., object] = value_iteration,
    *,
    frames: int = 60,
    fps: float = 3,
    map_seed: int | None = None,
    carrying: Carrying = (),
    gamma: float | None = None,
) -> Animation:
    """A planner's values and policy after each iteration, on one scale, with a slider in a notebook.

    Args:
        problem: An environment or an `MDP`. With no map, the values are a chart by state.
        method: A planner that takes `callback=`; `functools.partial` sets its options. It is run twice.
        frames: The most to show, up to 300. A longer run shows its first iterations and ever fewer later.
        fps: Frames a second once it is played, from 0.01 to 50.
        map_seed: One map of a family, by default the first.
        carrying: An inventory, as for `plot_map`; by default, nothing.
        gamma: The discount, in place of the problem's own.
    """
    if whole_number("frames", frames, 2) > _MOST_FRAMES:
        raise ValueError(f"frames can be at most {_MOST_FRAMES}, not {frames}")
    if not callable(method):
        raise TypeError(f"method must be a planner, such as planners.value_iteration, not {method!r}")
    check_fps(fps)
    adapter = adapt(problem)
    mdp, board = adapter.mdp(gamma), chosen_board(adapter, map_seed, carrying or ())
    snapshots = _snapshots(mdp, method, int(frames))
    return Animation(_charts(mdp, snapshots) if board is None else _maps(board, snapshots), fps, False)


def _snapshots(mdp: MDP, method: Callable[..., object], frames: int) -> list[Snapshot]:
    """One run counts the iterations, and a second keeps those to show."""
    iterations: list[int] = []
    kept: list[Snapshot] = []
    with suppress(ConvergenceError):  # a run that stops short still has iterations
        method(mdp, callback=lambda snapshot: iterations.append(snapshot.iteration))
    if not iterations:
        raise ValueError("this planner reported no iterations, so there is nothing to step through")
    frames = min(frames, len(iterations))
    skipped = np.linspace(0, 1, frames) ** 6 * (len(iterations) - frames)
    wanted = {iterations[index] for index in np.arange(frames) + skipped.round().astype(int)}
    with suppress(ConvergenceError):
        method(mdp, callback=lambda snapshot: kept.append(snapshot) if snapshot.iteration in wanted else None)
    return kept


def _title(snapshot: Snapshot) -> str:
    return f"iteration {snapshot.iteration:,}   largest change {snapshot.change:.3g}"


def _maps(board: Board, snapshots: list[Snapshot]) -> Iterator[Pixels]:
    at = Placement.fitted(board, 768, 480)
    width = max(at.rect.width + 2 * _MARGIN, _NARROWEST)
    at.rect.midtop = width // 2, _HEADING
    heats = [heat for each in snapshots if (heat := Heat.of(board, Layers.on(board, values=each.values)))]
    low, high = min(heat.low for heat in heats), max(heat.high for heat in heats)
    clipped = any(heat.clipped for heat in heats)
    for snapshot, own in zip(snapshots, heats, strict=True):
        frame = np.full((at.rect.bottom + _FOOTER, width, 3), 255, np.uint8)
        surface, heat = surface_over(frame), replace(own, low=low, high=high, clipped=clipped)
        draw_map(surface, at, board, Layers.on(board, values=snapshot.values, policy=snapshot.policy), heat)
        middle = at.rect.bottom + _FOOTER // 2
        room = draw_scale(surface, heat, width - _MARGIN, middle) - _MARGIN
        place(surface, lettering(board.caption, 13, colours.MUTED, room), midleft=(_MARGIN, middle))
        place(surface, lettering(_title(snapshot), 17, room=width), midleft=(_MARGIN, _HEADING // 2))
        yield frame


def _charts(mdp: MDP, snapshots: list[Snapshot]) -> Iterator[Pixels]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from planners.pictures.plots.axes import chart_axes

    canvas = FigureCanvasAgg(Figure(figsize=(6.4, 4.0), dpi=100))
    ax, states = chart_axes(canvas.figure.add_subplot(), "state number", "value"), np.flatnonzero(mdp.live)
    lines = [ax.plot(states, each.values[states], ".", color="#0072b2")[0] for each in snapshots]
    ax.locator_params(axis="x", integer=True)
    for snapshot, shown in zip(snapshots, lines, strict=True):
        for line in lines:  # all of them set the axes' limits
            line.set_visible(line is shown)
        ax.set_title(_title(snapshot), loc="left")
        canvas.draw()  # type: ignore[no-untyped-call]
        yield np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]
