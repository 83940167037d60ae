"""A map, values, a policy and a route as plain text."""

from collections.abc import Iterable, Sequence
from itertools import compress
from unicodedata import east_asian_width

import numpy as np

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.rendering.board import Board, Look
from gridmdp_envs.rendering.colours import signed
from gridmdp_envs.rendering.episode import Episode
from gridmdp_envs.rendering.layers import Layers

AGENT = "@"
ONE_STATE = ", for one state of each cell"
_ARROWS = ("↖↑↗", "←○→", "↙↓↘")


def printable(text: str) -> str:
    """A user's text, with `?` for each character that would command a terminal or cannot be drawn."""
    if text.isprintable():
        return text or "?"
    return "".join(sign if sign.isprintable() else "?" for sign in text)


def arrow(rows: int, columns: int) -> str:
    """The character for a move; a ring means staying."""
    return _ARROWS[int(np.sign(rows)) + 1][int(np.sign(columns)) + 1]


def arrows(board: Board) -> list[str]:
    """One character for each action."""
    return [arrow(*move) for move in board.moves.tolist()]


def map_text(board: Board, marks: Iterable[tuple[int, str]] = ()) -> str:
    """The map with signs on some cells. A later sign covers an earlier one, and only the agent a goal."""
    texts, goals = _symbols(board), board.cells(Look.GOAL)
    for cell, sign in marks:
        if cell >= 0 and (sign == AGENT or not goals[cell]):
            texts[cell] = sign
    return _grid(texts, board.width)


def numbers_text(board: Board, numbers: Floats) -> str:
    """The number of each cell in which the agent acts, as a rule all with the same decimals."""
    texts = _symbols(board)
    sizes = np.abs(numbers[board.acting() & np.isfinite(numbers) & (numbers != 0)])
    largest = sizes.max(initial=0.0) or 1.0
    form = f".{max(0, 3 - int(np.floor(np.log10(largest))))}f" if 1e-3 <= largest < 1e7 else ".3e"
    if 100 <= largest < 1e7 and np.median(sizes) < largest / 100:
        form = ".4g"  # or a few huge numbers would leave the rest no digits
    for cell in np.flatnonzero(board.acting()).tolist():
        texts[cell] = format(numbers[cell] + 0.0, form)
    return _grid(texts, board.width, gap="  ")


def policy_text(board: Board, layers: Layers) -> str:
    """The likeliest action of each cell as an arrow, or several arrows where they tie."""
    signs, likeliest = arrows(board), list(map(tuple, (layers.arrow_weights() > 1 - 1e-9).tolist()))
    tied = {shown: "".join(compress(signs, shown)) for shown in set(likeliest)}
    texts = [tied[shown] or symbol for shown, symbol in zip(likeliest, _symbols(board), strict=True)]
    return _grid(texts, board.width)


def layer_sections(board: Board, layers: Layers, values: str = "Values", policy: str = "Policy") -> list[str]:
    """A titled block of text for each layer."""
    sections, which = [], f", {board.caption}" * bool(board.caption) + ONE_STATE * board.hides_states
    if layers.values is not None:
        sections.append(f"{values}{which}\n{numbers_text(board, layers.values)}")
    if layers.policy is not None:
        sections.append(f"{policy}{which}\n{policy_text(board, layers)}")
    if layers.visits is not None:
        sections.append(f"Visits\n{numbers_text(board, layers.visits)}")
    if layers.mistakes is not None:
        lines = [
            f"{rank}. cell {divmod(cell, board.width)} costs {layers.mistakes[cell]:.4g}"
            for rank, cell in enumerate(layers.costliest().tolist(), start=1)
        ]
        sections.append("\n".join(["Costliest mistakes", *(lines or ["none"])]))
    return sections


def scene_text(board: Board, layers: Layers, episode: Episode) -> str:
    """The layers, and the map with the agent and its route."""
    signs = arrows(board)
    steps = (step[:2] for step in episode.trail)
    marks = [(board.cell_of(state), signs[board.move_of(state, action)]) for state, action in steps]
    marks += [] if episode.state is None else [(board.cell_of(episode.state), AGENT)]
    return "\n\n".join([*layer_sections(board, layers), map_text(board, marks)])


def around_the_agent(frame: str, height: int) -> str:
    """At most `height` lines of a frame: those nearest the agent, and the status."""
    *lines, status = frame.splitlines()
    room = max(height - 1, 1)
    agent = max((row for row, line in enumerate(lines) if AGENT in line), default=len(lines))
    top = max(0, min(agent - room // 2, len(lines) - room))
    return "\n".join([*lines[top : top + room], status])


def _symbols(board: Board) -> list[str]:
    symbols = board.symbols.ravel().tolist()
    shown = {symbol: printable(symbol) for symbol in set(symbols)}
    texts = [shown[symbol] for symbol in symbols]
    for cell, reward in board.exit_rewards.items():
        texts[cell] = signed(reward)
    return texts


def _grid(cells: Sequence[str], width: int, gap: str = " ") -> str:
    sizes = {cell: len(cell) + (east_asian_width(cell[0]) in "WF") for cell in set(cells)}
    widest = max(sizes.values())
    padded = {cell: " " * (widest - size) + cell for cell, size in sizes.items()}
    rows = (cells[first : first + width] for first in range(0, len(cells), width))
    return "\n".join(gap.join(map(padded.__getitem__, row)) for row in rows)
