"""Values, policies, visits and mistakes on a problem's map. Without a map, they are charts by state."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.places import Carrying
from gridmdp_envs.rendering import Board, Layers, colours, shapes
from planners.pictures.overlays import Portrait, Valued, as_agent, held_values, regret_shares
from planners.pictures.plots.axes import BLUE, rgb, warn
from planners.pictures.plots.cells import draw_board, draw_stamps, is_detailed, is_numbered
from planners.pictures.plots.charts import actions_by_state, by_state, mistake_bars
from planners.pictures.plots.scales import Scale, add_key
from planners.pictures.routes import Route, RouteChoice, chosen_route, futility_note
from planners.pictures.stage import chosen_board, required_board
from planners.scoring import Score
from planners.scoring.agents import Agent, adapt_for, marked
from planners.solvers.problem import Problem, adapt
from planners.solvers.results import AverageSolution, Snapshot

_CORRECTIONS = 20  # on a larger map, more arrows than this hide the ones that matter


def plot_map(
    problem: Problem,
    *,
    values: ArrayLike | Valued | None = None,
    policy: Agent | Snapshot | None = None,
    visits: Agent | Snapshot | None = None,
    mistakes: Agent | Snapshot | None = None,
    route: RouteChoice = False,
    map_seed: int | None = None,
    carrying: Carrying | None = None,
    gamma: float | None = None,
    batched: bool = False,
    vmin: float | None = None,
    vmax: float | None = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot the map with any layers, and return the axes. A problem with no map is an error.

    Each layer's array has an entry for each state, or is shaped like the map. `policy`, `visits` and
    `mistakes` also take any agent that is no array, for which they are worked out exactly. Maps of up to
    13 cells a side get numbers, up to 28 rewards, and up to 64 an arrow in every cell.

    Args:
        problem: An environment, which is left as it is.
        values: `(S,)`, or a planner's result or snapshot. They are drawn as a heat map.
        policy: `(S,)` actions or `(S, A)` probabilities, drawn as arrows.
        visits: `(S,)` or `(S, A)`, drawn as a heat map, or as discs if there are values too.
        mistakes: `(S,)` shares of the regret. The five costliest cells are framed and ranked.
        route: A list of `(row, column)` cells or of states, or `True` for the policy's likeliest way from
            the likeliest start to a goal. A policy that reaches none shows its likeliest steps, and says so.
        map_seed: One map of a family, by default the first.
        carrying: An inventory: a key's name, or a list of names and of the cells of coins. By default
            nothing is taken, but visits or mistakes alone are summed over all inventories.
        gamma: The discount, in place of the problem's own.
        batched: Whether a callable agent takes many observations at once.
        vmin: The low end of the colour scale, so that several plots can share it. On a map of over 1,000
            cells, the default leaves out the lowest 0.5% of the numbers if they would take up over a quarter.
        vmax: Its high end. On a chart, these two fix the axis.
        colorbar: Whether to draw the colour bar.
        ax: The axes to draw on, by default those of a new figure.
    """
    scale, is_agent = Scale(vmin, vmax, colorbar), not (policy is None or _is_array(policy))
    adapter = adapt_for(problem, as_agent(policy) if is_agent else None)
    is_summed = values is None and policy is None and not (visits is None and mistakes is None)
    carrying = () if carrying is None and not is_summed else carrying
    board = required_board(adapter, "plot_map").chosen(map_seed, carrying)
    given: dict[str, Any] = {"policy": policy, "visits": visits, "mistakes": mistakes}
    portraits = {
        name: Portrait(adapter, marked(agent, batched), gamma)
        for name, agent in given.items()
        if not (agent is None or _is_array(agent))
    }
    given |= {name: getattr(portrait, name) for name, portrait in portraits.items()}
    layers = Layers.on(board, values=None if values is None else held_values(values), **given)
    table = portraits["policy"].behaviour.table if is_agent else None
    if table is None and policy is not None:
        table = _by_states(board, given["policy"])
    way = chosen_route(adapter, board, route, table)
    return warn(
        _draw_route(draw_board(ax, board, layers, scale), board, way), futility_note(adapter.dynamics)
    )


def plot_values(
    problem: Problem,
    agent: Agent | Snapshot | None = None,
    *,
    policy: bool = True,
    route: RouteChoice = False,
    map_seed: int | None = None,
    carrying: Carrying = (),
    gamma: float | None = None,
    batched: bool = False,
    vmin: float | None = None,
    vmax: float | None = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot an agent's exact values and its policy. The other keywords are those of `plot_map`.

    Args:
        problem: An environment or an `MDP`. With no map, states that are named by numbers lie along a
            line, and those named by pairs of whole numbers on a plane.
        agent: Anything that `score` takes, or `None` for the optimum. A `Solution` or a `Snapshot` shows
            the values that it holds. An `(S,)` array of floats is drawn as values, and refused if it could
            also be actions.
        policy: Whether to draw the agent's arrows.
    """
    if not isinstance(policy, bool | np.bool_ | None):
        raise TypeError(
            "policy= is True or False, and says whether to draw the agent's arrows:"
            " pass a policy as the agent, or with values of your own to plot_map"
        )
    portrait = Portrait(problem, marked(agent, batched), gamma)
    board = chosen_board(portrait.adapter, map_seed, carrying or ())
    given = _given_values(portrait.dynamics, agent)
    values = portrait.values if given is None else given
    way = chosen_route(portrait.adapter, board, route, portrait.behaviour.table if given is None else None)
    arrows = portrait.policy if policy and given is None else None
    return _plot(
        ax, portrait.dynamics, board, Scale(vmin, vmax, colorbar), "value", "values", values, arrows, way
    )


def plot_policy(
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
    """Plot what an agent does: arrows on a map, and otherwise its likeliest action by the state's name.

    An arrow's area follows its probability, and a solution's tied actions show side by side. `agent` is
    anything that `score` takes, a `Snapshot`, or `None` for the optimum. The keywords are `plot_map`'s.
    """
    scale, portrait = Scale(vmin, vmax, colorbar), Portrait(problem, marked(agent, batched), gamma)
    board = chosen_board(portrait.adapter, map_seed, carrying or ())
    if board is None:
        ax = actions_by_state(ax, portrait.dynamics, portrait.behaviour.table, portrait.choices, scale)
    else:
        ax = draw_board(ax, board, Layers.on(board, policy=portrait.policy), scale)
    return warn(ax, futility_note(portrait.dynamics))


def plot_visits(
    problem: Problem,
    agent: Agent | Snapshot | None = None,
    *,
    map_seed: int | None = None,
    carrying: Carrying | None = None,
    gamma: float | None = None,
    batched: bool = False,
    vmin: float | None = None,
    vmax: float | None = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot where an agent spends its time: its expected discounted visits from the start.

    `agent` is as for `plot_policy`, and the keywords are `plot_map`'s. Without `carrying`, visits are summed
    over all inventories. Without a map, the plot is a chart by state.
    """
    portrait = Portrait(problem, marked(agent, batched), gamma)
    board = chosen_board(portrait.adapter, map_seed, carrying)
    scale = Scale(vmin, vmax, colorbar)
    return _plot(ax, portrait.dynamics, board, scale, "expected discounted visits", "visits", portrait.visits)


def plot_gain(problem: Problem, solution: AverageSolution) -> Axes:
    """Plot the reward per step in the long run, with the policy."""
    adapter = adapt(problem)
    mdp, board = adapter.dynamics, adapter.board
    return _plot(None, mdp, board, Scale(), "reward per step", "values", solution.gain, solution.policy)


def plot_mistakes(
    problem: Problem,
    agent: Agent | Snapshot | Score,
    *,
    map_seed: int | None = None,
    carrying: Carrying | None = None,
    gamma: float | None = None,
    batched: bool = False,
    vmin: float | None = None,
    vmax: float | None = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot each cell's share of the regret, with the action taken there and the better one.

    `agent` is a `Score`, or anything that `score` takes. Without a map, the ten costliest mistakes are bars.
    The keywords are `plot_map`'s, but by default the map is that of the costliest mistake, and shares are
    summed over all inventories. On a map, `vmin` and `vmax` are shares from 0 to 1.
    """
    scale = Scale(vmin, vmax, colorbar)
    adapter = adapt_for(problem, None if isinstance(agent, Score) else as_agent(agent))
    result = agent if isinstance(agent, Score) else Portrait(adapter, marked(agent, batched), gamma).score
    shares = regret_shares(result, adapter.dynamics.n_states)
    if map_seed is None and adapter.board is not None:
        map_seed = adapter.board.seen_from(int(shares.argmax())).map_seed
    board = chosen_board(adapter, map_seed, carrying)
    if board is None:
        ax = mistake_bars(ax, result, scale)
    else:
        layers = Layers.on(board, mistakes=shares)
        ax = draw_board(
            ax, board, layers, scale, "share of the regret" + " here" * bool(board.caption), rimmed=True
        )
        if is_detailed(board) and result.mistakes:
            _draw_corrections(ax, board, result)
    verdict = f"Regret {result.regret:.4g}".replace("inf", "∞") if result.mistakes else "No mistakes"
    verdict += " over all maps" * (board is not None and board.map_seed is not None)
    ax.set_title(verdict)
    return warn(ax, futility_note(adapter.dynamics), under=verdict)


def _plot(
    ax: Axes | None,
    mdp: MDP,
    board: Board | None,
    scale: Scale,
    label: str,
    layer: str,
    numbers: Floats,
    policy: ArrayLike | None = None,
    route: Route | None = None,
) -> Axes:
    """`(S,)` numbers as a layer of the map, or else as a chart by state."""
    if board is not None:
        layers = Layers.on(board, policy=policy, **{layer: numbers})
        ax = _draw_route(draw_board(ax, board, layers, scale, label), board, route)
    else:
        ax = by_state(ax, mdp, numbers, label, scale, route.places if route else [])
    return warn(ax, futility_note(mdp))


def _is_array(layer: object) -> bool:
    return isinstance(layer, list | tuple | range) or hasattr(layer, "__array__")


def _by_states(board: Board, policy: ArrayLike) -> Floats:
    """`(S, A)` probabilities from any form that a layer takes; even, where it holds none."""
    table, n_actions = np.array(policy, float), len(board.moves)
    if table.shape[:2] == board.looks.shape:
        table = table.reshape(-1, *table.shape[2:])[board.cell_of(np.arange(board.n_states))]
    table = table if table.ndim == 2 else np.equal.outer(table, np.arange(n_actions)).astype(float)
    table[~((table >= 0).all(axis=1) & table.any(axis=1) & np.isfinite(table).all(axis=1))] = 1
    return np.asarray(table / table.sum(axis=1, keepdims=True))


def _given_values(mdp: MDP, agent: object) -> Floats | None:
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
    ranks = np.flatnonzero(np.isin(result.mistakes.states, board.states_shown()))
    for rank in ranks[: None if is_numbered(board) else _CORRECTIONS].tolist():
        mistake = result.mistakes[rank]
        cell = board.cell_of(mistake.state)
        if not taken[cell].any():  # of a cell's states, the costliest comes first
            for marks, actions in ((taken, mistake.actions[:1]), (better, mistake.better_actions)):
                marks[cell, [board.move_of(mistake.state, action) for action in actions]] = True
    for action, move in enumerate(board.moves):
        head = shapes.rim_arrow(move, 1.0) if is_numbered(board) else shapes.arrow(move, 1.0, 0.48, 0.24)
        hollow = 0.6 * head + 0.4 * np.unique(head, axis=0).mean(axis=0)
        stamps = [
            shapes.Stamp([(head, colours.INK), (hollow, colours.PAPER)], np.flatnonzero(taken[:, action])),
            shapes.Stamp([(head, BLUE)], np.flatnonzero(better[:, action])),
        ]
        draw_stamps(ax, board, stamps)
    took = Line2D([], [], ls="", marker=">", color=rgb(colours.INK), mfc="white", label="action taken")
    add_key(ax, [took, Line2D([], [], ls="", marker=">", color=rgb(BLUE), label="better action")])


def _draw_route(ax: Axes, board: Board, route: Route | None) -> Axes:
    if route is None:
        return ax
    rows, columns = np.divmod([cell for cell in route.places if cell >= 0], board.width)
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
    return warn(ax, route.title if route.misses_goal else "")
