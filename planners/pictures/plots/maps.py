"""Values, policies, visits and mistakes on a problem's map. Without a map, they are charts by state."""

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.rendering import Board, Layers, colours, shapes
from planners.pictures.overlays import Portrait, regret_shares
from planners.pictures.plots.axes import chart_axes, mark_infinities, new_axes, plain, rgb
from planners.pictures.plots.cells import add_key, draw_board, draw_stamps, is_detailed, is_numbered
from planners.pictures.routes import likeliest_route
from planners.pictures.stage import required_board
from planners.scoring import Score
from planners.scoring.agents import Agent
from planners.solvers.policies import as_probabilities
from planners.solvers.problem import Problem, adapt
from planners.solvers.results import AverageSolution

_BARS = 10
_CORRECTIONS = 20  # on a larger map, more arrows than this hide the ones that matter
_BLUE = (0, 114, 178)


def plot_map(
    problem: Problem,
    *,
    values: ArrayLike | None = None,
    policy: ArrayLike | None = None,
    visits: ArrayLike | None = None,
    mistakes: ArrayLike | None = None,
    route: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Plot the map with any arrays of your own, as a renderer's `overlay` takes them.

    `route` adds the policy's likeliest way to a goal.
    """
    adapter = adapt(problem)
    board = required_board(adapter, "plot_map")
    layers = Layers.on(board, values=values, policy=policy, visits=visits, mistakes=mistakes)
    if route and layers.policy is None:
        raise ValueError("a route needs policy=")
    ax = draw_board(ax, board, layers)
    if route and layers.policy is not None:
        mdp = adapter.dynamics
        _draw_route(
            ax,
            board,
            mdp,
            as_probabilities(mdp, np.where(board.acting()[:, None], layers.policy, 1 / mdp.n_actions)),
        )
    return ax


def plot_values(
    problem: Problem,
    agent: Agent | None = None,
    *,
    policy: bool = True,
    route: bool = False,
    gamma: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot an agent's exact values, with its policy in arrows and, if asked, its likeliest route.

    `agent` is a `Solution`, anything else that `score` takes, or `None` for the optimum. An `(S,)` array
    of floats that cannot be actions is drawn as values.
    """
    portrait = Portrait(problem, agent, gamma)
    board = portrait.adapter.board
    given = _given_values(portrait.dynamics, agent)
    values = portrait.values if given is None else given
    if board is None:
        return _by_state(ax, portrait.dynamics, values, "value")
    if route and given is not None:
        raise ValueError("a route needs an agent, not values")
    arrows = portrait.policy if policy and given is None else None
    ax = draw_board(ax, board, Layers.on(board, values=values, policy=arrows))
    if route:
        _draw_route(ax, board, portrait.dynamics, portrait.behaviour.table)
    return ax


def plot_visits(
    problem: Problem, agent: Agent | None = None, *, gamma: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot where an agent spends its time: its expected discounted visits from the start."""
    portrait = Portrait(problem, agent, gamma)
    board, label = portrait.adapter.board, "expected discounted visits"
    if board is None:
        return _by_state(ax, portrait.dynamics, portrait.visits, label)
    return draw_board(ax, board, Layers.on(board, visits=portrait.visits), label)


def plot_gain(problem: Problem, solution: AverageSolution) -> Axes:
    """Plot the reward per step in the long run, with the policy."""
    adapter = adapt(problem)
    board, label = adapter.board, "reward per step"
    if board is None:
        return _by_state(None, adapter.dynamics, solution.gain, label)
    return draw_board(None, board, Layers.on(board, values=solution.gain, policy=solution.policy), label)


def plot_mistakes(
    problem: Problem, agent: Agent | Score, *, gamma: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot each cell's share of the regret, with the action taken there and the better one.

    `agent` is a `Score`, or anything that `score` takes. Without a map, the costliest mistakes are bars.
    """
    adapter = adapt(problem)
    result = agent if isinstance(agent, Score) else Portrait(adapter, agent, gamma).score
    board = adapter.board
    if board is None:
        ax = _mistake_bars(ax, result)
    else:
        shares = regret_shares(result, board.n_states)
        layers = Layers.on(board, mistakes=shares)
        ax = draw_board(ax, board, layers, "share of the regret", rimmed=True)
        if is_detailed(board) and result.mistakes:
            _draw_corrections(ax, board, result)
    ax.set_title(f"Regret {result.regret:.4g}".replace("inf", "∞") if result.mistakes else "No mistakes")
    return ax


def _given_values(mdp: MDP, agent: Agent | None) -> Floats | None:
    if not (isinstance(agent, np.ndarray) and agent.dtype.kind == "f" and agent.shape == (mdp.n_states,)):
        return None
    if np.isin(agent[mdp.live], range(mdp.n_actions)).all():
        raise ValueError(
            "these floats could be values or actions: pass actions as integers, and values to plot_map"
        )
    return agent.astype(float)


def _draw_corrections(ax: Axes, board: Board, result: Score) -> None:
    """A hollow arrowhead for the costliest action taken in each cell, and solid ones for the better."""
    taken, better = np.zeros((2, board.looks.size, len(board.moves)), bool)
    for mistake in result.mistakes[: None if is_numbered(board) else _CORRECTIONS]:
        cell = board.cell_of(mistake.state)
        if cell >= 0 and not taken[cell].any():  # of a cell's states, the costliest comes first
            taken[cell, mistake.actions[:1]] = better[cell, mistake.better_actions] = True
    for action, move in enumerate(board.moves):
        head = shapes.rim_arrow(move, 1.0) if is_numbered(board) else shapes.arrow(move, 1.0, 0.48, 0.24)
        hollow = 0.6 * head + 0.4 * np.unique(head, axis=0).mean(axis=0)
        stamps = [
            shapes.Stamp([(head, colours.INK), (hollow, colours.PAPER)], np.flatnonzero(taken[:, action])),
            shapes.Stamp([(head, _BLUE)], np.flatnonzero(better[:, action])),
        ]
        draw_stamps(ax, board, stamps)
    took = Line2D([], [], ls="", marker=">", color=rgb(colours.INK), mfc="white", label="action taken")
    add_key(ax, [took, Line2D([], [], ls="", marker=">", color=rgb(_BLUE), label="better action")])


def _draw_route(ax: Axes, board: Board, mdp: MDP, table: Floats) -> None:
    rows, columns = np.divmod(board.cell_of(likeliest_route(mdp, table)), board.width)
    halo = [patheffects.withStroke(linewidth=5, foreground="white")]
    numbered = is_numbered(board)
    ax.plot(
        columns,
        rows,
        color=rgb(colours.TRAIL if numbered else colours.AGENT),
        linewidth=9 if numbered else 2.5,
        alpha=0.45 if numbered else 1,
        solid_capstyle="round",
        path_effects=[] if numbered else halo,
        zorder=2 if numbered else 3.5,
    )


def _by_state(ax: Axes | None, mdp: MDP, numbers: Floats, label: str) -> Axes:
    ax = chart_axes(ax, "state", label)
    states = np.flatnonzero(mdp.live)
    ax.scatter(states, numbers[states], min(40, max(3, 4000 / mdp.n_states)), color=rgb(_BLUE), linewidths=0)
    mark_infinities(ax, states.astype(float), numbers[states], rgb(_BLUE))
    ax.locator_params(axis="x", integer=True)
    return ax


def _mistake_bars(ax: Axes | None, result: Score) -> Axes:
    worst = result.mistakes[:_BARS]
    ax = chart_axes(ax or new_axes(7.5, 1.5 + 0.45 * len(worst)), "share of the regret", "")
    shares = np.array([mistake.regret for mistake in worst])
    longest = 1.1 * shares[np.isfinite(shares)].max(initial=0.0) or 1.0
    bars = ax.barh(range(len(worst)), np.minimum(shares, longest), color=rgb(colours.RAMPS["regret"][-1]))
    ax.bar_label(bars, [colours.short(share) for share in shares], padding=3, fontsize="small")
    labels = [plain(mistake.description).replace(": ", "\n", 1) for mistake in worst]
    ax.set_yticks(range(len(worst)), labels, fontsize="small")
    ax.yaxis.set_inverted(True)
    ax.grid(False, axis="y")
    ax.locator_params(axis="x", nbins=4)
    return ax
