"""Action values on a map: a triangle for each action."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.places import Carrying
from gridmdp_envs.rendering import Board, Layers, shapes
from gridmdp_envs.rendering.text import ONE_STATE
from planners.pictures.overlays import Portrait
from planners.pictures.plots.axes import warn
from planners.pictures.plots.cells import (
    cell_centres,
    draw_board,
    draw_text,
    is_detailed,
    is_numbered,
    lettered,
)
from planners.pictures.plots.charts import q_by_state
from planners.pictures.plots.scales import Scale
from planners.pictures.routes import futility_note
from planners.pictures.stage import chosen_board
from planners.scoring.agents import Agent, marked
from planners.solvers.problem import Problem
from planners.solvers.results import Snapshot


def plot_q(
    problem: Problem,
    agent: Agent | Snapshot | None = None,
    *,
    map_seed: int | None = None,
    carrying: Carrying = (),
    gamma: float | None = None,
    batched: bool = False,
    vmin: float | None = None,
    vmax: float | None = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot an agent's exact action values: a triangle for each action, with each cell's highest in bold.

    `agent` is as for `plot_policy`, and the keywords are `plot_map`'s. A `Snapshot` shows one backup of its
    values, and an `(S, A)` array of floats that are not probabilities is drawn as it is. A map may have up
    to 64 cells a side. Without a map, the plot is a table of colours by state and action.
    """
    scale, portrait = Scale(vmin, vmax, colorbar), Portrait(problem, marked(agent, batched), gamma)
    mdp, board = portrait.dynamics, chosen_board(portrait.adapter, map_seed, carrying or ())
    if board is not None and not is_detailed(board):
        raise ValueError(f"a map of {board.looks.shape} cells is too large for triangles: use plot_values")
    q = np.array(agent, float) if _is_q_table(mdp, agent) else portrait.q
    if board is None:
        ax = q_by_state(ax, mdp, q, scale)
    else:
        ax = _draw(ax, board, np.where(mdp.available, q, np.nan), scale)
    return warn(ax, futility_note(mdp))


def _is_q_table(mdp: MDP, agent: object) -> bool:
    if not (isinstance(agent, np.ndarray) and agent.dtype.kind == "f" and agent.shape == mdp.R.shape):
        return False
    rows = agent[mdp.live]
    return not ((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=1e-4))


def _draw(ax: Axes | None, board: Board, q: Floats, scale: Scale) -> Axes:
    cells = np.flatnonzero(board.acting() & ~board.exits)
    q = q[board.representative[cells]]
    if board.swapped is not None:
        q = np.where(board.swapped.ravel()[cells, None], q[:, ::-1], q)
    ax = draw_board(ax, board, Layers(), Scale(colorbar=False), rimmed=True, inches=1.3)
    heat, centres = scale.heat(q), cell_centres(board, cells)
    shades, paths = heat.colours() / 255, []
    highest = np.isclose(q, np.fmax.reduce(q, axis=1)[:, None], rtol=1e-7, atol=0)
    narrow = board.moves.any(axis=1).sum() > 4
    for action, move in enumerate(board.moves):
        known = ~np.isnan(q[:, action])
        polygons = list(centres[known, None] + _sector(move, narrow))
        drawn = PolyCollection(polygons, facecolors=shades[known, action], edgecolors="white")
        drawn.set(linewidth=min(0.8, 6 / max(board.looks.shape)), zorder=0.5 if move.any() else 0.6)
        ax.add_collection(drawn, autolim=False)
        for index in np.flatnonzero(known & is_numbered(board)).tolist():
            x, y = centres[index] + move[::-1] * (0.34 if narrow else 0.26 if move.all() else (0.285, 0.33))
            size, room = (0.1, 0.24) if narrow else (0.14, 0.32)
            weight = "bold" if highest[index, action] else "normal"
            paths.append(lettered(heat.label(q[index, action]), x, y, size, room, weight))
    draw_text(ax, paths)
    rows, columns = board.looks.shape
    scale.draw(ax, heat, "action value" + ONE_STATE * board.hides_states, below=columns > 4 * rows)
    return ax


def _sector(move: Ints, narrow: bool) -> Floats:
    """The quarter of a cell that lies toward `move`, or the eighth; for staying, a disc in the middle."""
    if not move.any():
        return shapes.disc(0.14)
    angles = np.arctan2(move[0], move[1]) + np.array((-1, 0, 1)) * np.pi / (8 if narrow else 4)
    rays = np.column_stack((np.cos(angles), np.sin(angles)))
    return np.vstack(((0, 0), 0.5 * rays / np.abs(rays).max(axis=1, keepdims=True)))
