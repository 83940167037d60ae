"""Every symbol as polygons, so that frames and plots draw the same ones.

Points are `(x, y)` in cells from a cell's centre, with y downward.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.rendering import colours
from gridmdp_envs.rendering.board import Board, Look
from gridmdp_envs.rendering.colours import Colour
from gridmdp_envs.rendering.layers import Layers

Shape: TypeAlias = list[tuple[Floats, Colour]]
_LEVELS = 8  # sizes of arrow and disc that can be told apart
_BETWEEN_ARROWS = np.array((0.185, 0.365))  # for wind, and mirrored for staying
NUMBER_HEIGHT, NUMBER_ROOM = 0.2, 0.46  # of a number that has arrows around it
TAG_HEIGHT, TAG_ROOM, TAG_CORNER = 0.18, 0.4, 0.47  # of a cell's reward; the last is from the cell's centre


class Stamp(NamedTuple):
    """One shape, and the cells on which it is drawn."""

    shape: Shape
    cells: Ints


def disc(radius: float, x: float = 0.0, y: float = 0.0, corners: int = 48) -> Floats:
    """A regular polygon with a corner at the top; by default, round to the eye."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.column_stack((x + radius * np.sin(angles), y - radius * np.cos(angles)))


def box(half_width: float, half_height: float) -> Floats:
    """A rectangle."""
    return np.array([(x * half_width, y * half_height) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])


def outline(outer: Floats, inner_share: float) -> Floats:
    """`outer` with a smaller copy of itself cut out."""
    loop = np.vstack((outer, outer[:1]))
    return np.vstack((loop, inner_share * loop[::-1]))


def turned(points: Floats, move: Ints | tuple[int, int]) -> Floats:
    """`points`, drawn facing right, turned to face along a `(row, column)` move."""
    y, x = np.divide(move, np.hypot(*move))
    return np.asarray(points @ np.array([(x, y), (-y, x)]))


def arrow(move: Ints, tail: float, tip: float, weight: float) -> Floats:
    """An arrow along `move`, or a ring for staying. `weight` is half the width of its head."""
    if not move.any():
        return outline(disc(1.1 * weight), 0.55)
    neck, shaft = tip - 1.45 * weight, 0.3 * weight
    side = np.array([(min(tail, neck), shaft), (neck, shaft), (neck, weight)])
    return turned(np.vstack((side, [(tip, 0)], side[::-1] * (1, -1))), move)


def rim_arrow(move: Ints, size: float) -> Floats:
    """An arrowhead of `size` up to 1 near the cell's rim, clear of a number in the middle."""
    if not move.any():
        return np.asarray(arrow(move, 0.0, 0.0, 0.065 * size) + np.array((-1, 1)) * _BETWEEN_ARROWS)
    if move.all():  # a bare head would not show which corner it points to
        return arrow(move, 0.35, 0.35 + 0.25 * size, 0.075 * size)
    return arrow(move, 1.0, (0.31 if move[1] else 0.25) + 0.125 * size, 0.085 * size)


def agent(move: Ints) -> Shape:
    """The agent, looking along `move`."""
    y, x = 0.06 * np.sign(move)
    eyes = [(disc(0.065, side + x, y - 0.03), colours.PAPER) for side in (-0.09, 0.09)]
    pupils = [(disc(0.032, side + 1.4 * x, 1.4 * y - 0.03), colours.INK) for side in (-0.09, 0.09)]
    return [(disc(0.31), colours.PAPER), (disc(0.275), colours.AGENT), *eyes, *pupils]


def intent(move: Ints) -> Shape:
    """The arrow of a move that slipped."""
    return [(arrow(move, 0.1, 0.49, 0.115), colours.PAPER), (arrow(move, 0.12, 0.46, 0.08), colours.SLIP)]


_STAR = disc(0.34, corners=10) * np.tile([[1.0], [0.45]], (5, 1)) + (0, 0.025)
_CROSS = [turned(box(0.28, 0.055), diagonal) for diagonal in ((1, 1), (1, -1))]
_TEETH = np.array(
    [(-0.33, 0.2), (-0.2, -0.1), (-0.11, 0.08), (0, -0.24), (0.11, 0.08), (0.2, -0.1), (0.33, 0.2)]
)
_CHEVRON = np.array([(0.07, 0), (-0.04, 0.13), (-0.09, 0.13), (0.02, 0), (-0.09, -0.13), (-0.04, -0.13)])
_HATCH = [
    np.array([(-0.5, near), (near, -0.5), (near + 0.05, -0.5), (-0.5, near + 0.05)]) * side
    for near in (-0.36, -0.2, -0.04, 0.12, 0.28, 0.44)
    for side in (1, -1)
]


def key(colour: Colour) -> Shape:
    """A key, with its teeth to the right."""
    bow = outline(disc(0.17), 0.45) - (0.19, 0)
    teeth = [box(0.04, 0.08) + np.array((x, 0.09)) for x in (0.17, 0.31)]
    return [(part, colour) for part in (bow, box(0.21, 0.045) + np.array((0.14, 0)), *teeth)]


def _door(colour: Colour) -> Shape:
    slot = np.array([(-0.03, 0), (0.03, 0), (0.07, 0.24), (-0.07, 0.24)])
    return [(box(0.485, 0.485), colour), (disc(0.1), colours.PAPER), (slot, colours.PAPER)]


def _key_colour(board: Board, name: str) -> Colour:
    return colours.KEYS[board.key_names.index(name) % len(colours.KEYS)]


def _cornered(shape: Shape, size: float) -> Shape:
    return [(size * points + (0.31, -0.31), colour) for points, colour in shape]


def carried(board: Board) -> Shape:
    """The keys of the board's inventory, small, up the side of the agent."""
    taken = () if board.places is None else board.places.taken(board.showing[0])
    names = [item for item in taken if isinstance(item, str)]
    shape: Shape = []
    for rank, name in enumerate(names):
        spot = np.array((0.26, 0.36 - rank * min(0.22, 0.72 / len(names))))
        shape += [(box(0.22, 0.11) + spot, colours.PAPER)]
        shape += [(0.55 * points + spot, colour) for points, colour in key(_key_colour(board, name))]
    return shape


ICONS: dict[Look, Shape] = {
    Look.START: [(outline(box(0.485, 0.485), 0.91), colours.AGENT)],
    Look.GOAL: [(_STAR * 1.2, (150, 100, 0)), (_STAR, colours.PAPER)],
    Look.PIT: [(bar, colours.PAPER) for bar in _CROSS],
    Look.HOLE: [(disc(0.33), (214, 230, 246)), (disc(0.28), colours.INK)],
    Look.OBSTACLE: [(stripe, (200, 104, 76)) for stripe in _HATCH],
    Look.CLIFF: [(_TEETH, (244, 226, 210))],
    Look.PORTAL: [(outline(disc(0.47, corners=4), 0.86), colours.TRAIL)],
    Look.DOORWAY: [(box(0.485, 0.04) + np.array((0, y)), colours.MUTED) for y in (-0.445, 0.445)],
    Look.COIN: [(disc(0.24), (150, 100, 0)), (disc(0.205), colours.GOLD), (box(0.025, 0.11), (150, 100, 0))],
}
_CROWDED_ICONS: dict[Look, Shape] = {
    Look.GOAL: [(_STAR * 1.3, (255, 232, 160))],
    Look.COIN: _cornered(ICONS[Look.COIN], 0.6),
    Look.OBSTACLE: ICONS[Look.OBSTACLE][:6],  # the stripes in the corners
}


def tile_stamps(board: Board, crowded: bool) -> Iterator[Stamp]:
    """The wind and the tiles' icons, which make room if the cells are `crowded` with numbers or arrows."""
    if board.wind is not None:
        size, spot = (0.65, _BETWEEN_ARROWS) if crowded and board.moves.all(axis=1).any() else (1.0, 0.31)
        pushes = board.wind.reshape(-1, 2)
        windy = np.flatnonzero(pushes.any(axis=1) & board.acting())
        for push in np.unique(pushes[windy], axis=0):
            count = min(np.abs(push).max(), 4)
            spread = [(0.09 * (gust - (count - 1) / 2), 0.0) for gust in range(count)]
            gusts = [(size * turned(0.8 * _CHEVRON + along, push) + spot, colours.WIND) for along in spread]
            yield Stamp(gusts, windy[(pushes[windy] == push).all(axis=1)])
    busy = board.acting() & crowded
    yield Stamp([(outline(box(0.42, 0.42), 0.94), colours.INK)], np.flatnonzero(board.exits))
    for look, icon in ICONS.items():
        yield Stamp(icon, np.flatnonzero(board.cells(look) & ~busy & ~board.exits))
        yield Stamp(_CROWDED_ICONS.get(look, icon), np.flatnonzero(board.cells(look) & busy & ~board.exits))
    for symbol, name in board.keys.items():
        cells, colour = board.symbols.ravel() == symbol, _key_colour(board, name)
        for look, shape in ((Look.KEY, key), (Look.DOOR, _door)):
            yield Stamp(shape(colour), np.flatnonzero(cells & board.cells(look) & ~busy))
            yield Stamp(_cornered(shape(colour), 0.36), np.flatnonzero(cells & board.cells(look) & busy))


def visit_stamps(board: Board, visits: Floats) -> Iterator[Stamp]:
    """Discs whose area follows the visits."""
    levels = np.round(np.sqrt(visit_shares(board, visits)) * _LEVELS)
    for level in range(1, _LEVELS + 1):
        shape = [(disc(0.42 * level / _LEVELS), colours.RAMPS["visits"][1])]
        yield Stamp(shape, np.flatnonzero(levels == level))


def visit_shares(board: Board, visits: Floats) -> Floats:
    """`(C,)` visits as shares of the largest finite number of them, at most 1."""
    shown = np.where(board.acting(), visits, 0.0)
    shares: Floats = np.minimum(shown / (shown[np.isfinite(shown)].max(initial=0.0) or 1.0), 1.0)
    return shares


def policy_stamps(board: Board, layers: Layers, numbered: bool) -> Iterator[Stamp]:
    """An arrow for each action, with an area that follows its probability.

    In `numbered` cells they keep to the rim. Elsewhere a lone arrow spans its cell, and several
    start from the centre.
    """
    weights = layers.arrow_weights()
    levels = np.ceil(np.sqrt(weights) * _LEVELS)
    alone = np.count_nonzero(weights, axis=1) == 1
    for action, move in enumerate(board.moves):
        if not numbered:
            whole = arrow(move, -0.3, 0.32, 0.17)
            yield Stamp([(whole, colours.INK)], np.flatnonzero(alone & (weights[:, action] > 0)))
        for level in range(1, _LEVELS + 1):
            size = level / _LEVELS
            points = rim_arrow(move, size) if numbered else arrow(move, 0.05, 0.05 + 0.38 * size, 0.12 * size)
            cells = np.flatnonzero((levels[:, action] == level) & (numbered | ~alone))
            yield Stamp([(points, colours.INK)], cells)


def stamps(board: Board, layers: Layers, numbered: bool) -> list[Stamp]:
    """Everything drawn on the cells but text, from the bottom up."""
    found = list(tile_stamps(board, crowded=numbered or layers.policy is not None))
    if layers.visits is not None and layers.values is not None:
        found += visit_stamps(board, layers.visits)
    if layers.policy is not None:
        found += policy_stamps(board, layers, numbered)
    return [stamp for stamp in found if stamp.cells.size]


def sampled_arrows(board: Board, layers: Layers, stride: int) -> list[Stamp]:
    """The likeliest action of every `stride`-th cell, for cells too small to have an arrow each."""
    if layers.policy is None:
        return []
    rows, columns = (np.arange(min(stride, count) // 2, count, stride) for count in board.looks.shape)
    cells = (rows[:, None] * board.width + columns).ravel()
    cells = cells[layers.policy[cells].any(axis=1)]
    actions = layers.policy[cells].argmax(axis=1)
    return [
        Stamp([(arrow(move, -0.26, 0.26, 0.14), colours.INK)], cells[actions == action])
        for action, move in enumerate(board.moves)
    ]


def landmarks(board: Board) -> list[Stamp]:
    """Markers for a few starts and goals, on maps whose cells are too small to find them in."""
    markers: dict[Look, Shape] = {
        Look.START: [(box(0.36, 0.36), colours.AGENT), (box(0.22, 0.22), colours.PAPER)],
        Look.GOAL: [(_STAR * 1.5, colours.INK), (_STAR * 1.1, colours.GOLD)],
    }
    found = [Stamp(shape, np.flatnonzero(board.cells(look))) for look, shape in markers.items()]
    return [stamp for stamp in found if 0 < stamp.cells.size <= 20]
