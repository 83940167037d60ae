"""Charts for problems with no map. States named by numbers lie along a line, and by pairs on a plane."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.model.names import Cells, Names, Numbers
from gridmdp_envs.rendering import colours
from planners.pictures.plots.axes import BLUE, chart_axes, mark_infinities, new_axes, plain, rgb
from planners.pictures.plots.cells import NUMBERED_SIDE, draw_text, lettered
from planners.pictures.plots.scales import Scale
from planners.scoring import Score

_BARS = 10
_NAMES, _LONGEST_NAME = 16, 30  # along an axis; longer names give way to numbers
_ACTIONS_A_SIDE = 32  # the most cells that get an action
_SPARSEST_PLANE = 20  # cells for each state


def by_state(ax: Axes | None, mdp: MDP, numbers: Floats, label: str, scale: Scale, route: list[int]) -> Axes:
    """`(S,)` numbers by the names of the live states, with a route through some states."""
    if (pairs := _pairs(mdp.states)) is not None:
        ax = _plane(ax, pairs, np.where(mdp.live, numbers, np.nan), label, scale, mdp.states)
        y, x = pairs.T
    else:
        ax, x, y = chart_axes(ax, "state", label), _positions(mdp.states), numbers
        states = _along(ax, mdp, x)
        size, joined = min(40, max(3, 4000 / mdp.n_states)), _are_numbers(mdp.states)
        ax.scatter(x[states], y[states], size / (4 if joined else 1), color=rgb(BLUE), linewidths=0)
        if joined:
            ax.plot(x[states], y[states], color=rgb(BLUE))
        mark_infinities(ax, x[states], y[states], rgb(BLUE))
        ax.set_ylim(scale.ends(*ax.get_ylim()))
    if route:
        ax.plot(x[route], y[route], "o-", color=rgb(colours.TRAIL), mfc="none", lw=1)
    return ax


def actions_by_state(ax: Axes | None, mdp: MDP, table: Floats, others: Bools, scale: Scale) -> Axes:
    """The likeliest action of each state under `table`. Along a line, the `others` are faint dots."""
    heights, known = _positions(mdp.actions), mdp.live & others.any(axis=1)
    chosen = np.where(known, heights[table.argmax(axis=1)], np.nan)
    if (pairs := _pairs(mdp.states)) is not None:
        return _plane(ax, pairs, chosen, "action", scale, mdp.states, mdp.actions)
    ax, x = chart_axes(ax, "state", "action"), _positions(mdp.states)
    states = _along(ax, mdp, x)
    state, action = np.nonzero(others & known[:, None] & (heights != chosen[:, None]))
    ax.scatter(x[state], heights[action], 9, color=rgb(BLUE), alpha=0.35, linewidths=0)
    style = {"drawstyle": "steps-mid"} if _are_numbers(mdp.states) else {"ls": "", "marker": "o", "ms": 4}
    ax.plot(x[states], chosen[states], color=rgb(BLUE))[0].set(**style)
    _name_ticks(ax.yaxis, mdp.actions, np.arange(mdp.n_actions))
    ax.set_ylim(scale.ends(*ax.get_ylim() if _are_numbers(mdp.actions) else (-0.5, mdp.n_actions - 0.5)))
    return ax


def q_by_state(ax: Axes | None, mdp: MDP, q: Floats, scale: Scale) -> Axes:
    """`(S, A)` action values, with a column for each state and a row for each available action."""
    shown = np.where(mdp.available & mdp.live[:, None], q, np.nan).T
    ax = _plane(ax, np.argwhere(np.ones(shown.shape)), shown.ravel(), "action value", scale)
    for axis, names in ((ax.xaxis, mdp.states), (ax.yaxis, mdp.actions)):
        _label(axis, names, np.arange(len(names)))
    ax.set(xlabel="state", ylabel="action", aspect=1 if max(shown.shape) <= NUMBERED_SIDE else "auto")
    return ax


def mistake_bars(ax: Axes | None, result: Score, scale: Scale) -> Axes:
    """The costliest mistakes, in words."""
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
    ax.set_xlim(scale.ends(*ax.get_xlim()))
    return ax


def _are_numbers(names: Sequence[object]) -> bool:
    """Whether the names are quantities, which flags and the members of an enum are not."""
    return isinstance(names, Numbers) or all(
        (type(name) in (int, float) or isinstance(name, np.number)) and abs(name) < 2**53  # type: ignore[arg-type]
        for name in names
    )


def _positions(names: Names) -> Floats:
    return np.array(list(names) if _are_numbers(names) else range(len(names)), float)


def _pairs(names: Names) -> Ints | None:
    """`(S, 2)`, if the names are pairs of whole numbers that fill a fair part of their rectangle."""
    if not all(isinstance(name, tuple) and len(name) == 2 and _are_numbers(name) for name in names):
        return None
    pairs = np.array(list(names), float)
    is_dense = np.prod(np.ptp(pairs, axis=0) + 1) <= _SPARSEST_PLANE * len(pairs)
    return pairs.astype(int) if is_dense and (pairs == pairs.round()).all() else None


def _along(ax: Axes, mdp: MDP, x: Floats) -> Ints:
    """The live states from left to right, with their names on the axis."""
    states = np.flatnonzero(mdp.live)
    _name_ticks(ax.xaxis, mdp.states, states)
    return states[x[states].argsort()]


def _name_ticks(axis: Axis, names: Names, numbers: Ints) -> None:
    axis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    if not _are_numbers(names):
        _label(axis, names, numbers)


def _label(axis: Axis, names: Names, numbers: Ints) -> None:
    """Mark some of `numbers` with their names, if those are short."""
    marked = numbers[:: max(1, -(-len(numbers) // _NAMES))]
    words = [names.words(names[number]) for number in marked]
    if (longest := max(map(len, words), default=0)) <= _LONGEST_NAME:
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(
            marked, list(map(plain, words)), **slant if longest > 4 and axis is axis.axes.xaxis else {}
        )


def _plane(
    ax: Axes | None,
    pairs: Ints,
    numbers: Floats,
    label: str,
    scale: Scale,
    states: Names | None = None,
    actions: Names | None = None,
) -> Axes:
    """A heat map of values, or of `actions`. The first of each pair runs upward, unless it is a map's row."""
    ax, heat = ax or new_axes(6.2, 5.2), scale.heat(numbers)
    (bottom, left), (top, right) = pairs.min(axis=0), pairs.max(axis=0)
    known = ~np.isnan(numbers)
    image = np.full((top - bottom + 1, right - left + 1, 3), 255, np.uint8)
    image[*(pairs[known] - (bottom, left)).T] = heat.colours()[known]
    ax.imshow(
        image,
        origin="lower",
        interpolation="nearest",
        extent=(left - 0.5, right + 0.5, bottom - 0.5, top + 0.5),
    )
    ax.yaxis.set_inverted(is_map := isinstance(states, Cells))
    if max(image.shape[:2]) <= (NUMBERED_SIDE if actions is None else _ACTIONS_A_SIDE):
        size = (0.3 if actions is None else 0.55) * (1 if is_map else -1)
        cells = zip(numbers[known], pairs[known], strict=True)
        draw_text(ax, [lettered(colours.short(number), x, y, size, 0.85) for number, (y, x) in cells])
    ax.set(xlabel="column" if is_map else "state[1]", ylabel="row" if is_map else "state[0]", frame_on=False)
    ax.locator_params(integer=True, min_n_ticks=1)
    ax.tick_params(length=0)
    if (bar := scale.draw(ax, heat, label)) and actions is not None:
        every = np.arange(len(actions))
        _name_ticks(bar.ax.yaxis, actions, every[(every >= heat.low) & (every <= heat.high)])
    return ax
