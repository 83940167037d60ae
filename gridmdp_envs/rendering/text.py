"""A map, values, a policy and a route as plain text."""

from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width

import numpy as np

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.rendering.board import Board, Look
from gridmdp_envs.rendering.episode import Episode, Step
from gridmdp_envs.rendering.layers import Layers

AGENT = "@"
_ARROWS = ("↖↑↗", "←○→", "↙↓↘")


def printable(symbol: str) -> str:
    """A map character, unless it would command a terminal or cannot be drawn."""
    return symbol if symbol.isprintable() and symbol else "?"


def arrows(board: Board) -> list[str]:
    """One character for each action; a ring means staying."""
    return [_ARROWS[row + 1][column + 1] for row, column in np.sign(board.moves).tolist()]


def map_text(board: Board, trail: Iterable[Step] = (), agent: int | None = None) -> str:
    """The map. Each cell on the trail but a goal shows the action last taken there."""
    cells, signs, goals = _symbols(board), arrows(board), board.cells(Look.GOAL)
    for step in trail:
        if not goals[step.state]:
            cells[step.state] = signs[step.action]
    if agent is not None:
        cells[agent] = AGENT
    return _grid(cells, board.width)


def numbers_text(board: Board, numbers: Floats) -> str:
    """One number for each cell in which the agent acts, all with the same decimals."""
    acting, cells = board.acting(), _symbols(board)
    largest = np.abs(numbers[acting & np.isfinite(numbers)]).max(initial=0.0) or 1.0
    form = f".{max(0, 3 - int(np.floor(np.log10(largest))))}f" if 1e-3 <= largest < 1e7 else ".3e"
    for state in np.flatnonzero(acting).tolist():
        cells[state] = format(numbers[state] + 0.0, form)
    return _grid(cells, board.width, gap="  ")


def policy_text(board: Board, layers: Layers) -> str:
    """The likeliest action of each cell as an arrow, or several arrows where they tie."""
    cells, signs = _symbols(board), arrows(board)
    for state, likeliest in enumerate((layers.arrow_weights() > 1 - 1e-9).tolist()):
        tied = "".join(sign for sign, shown in zip(signs, likeliest, strict=True) if shown)
        cells[state] = tied or cells[state]
    return _grid(cells, board.width)


def layer_sections(board: Board, layers: Layers) -> list[str]:
    """A titled block of text for each layer."""
    sections = []
    if layers.values is not None:
        sections.append(f"Values\n{numbers_text(board, layers.values)}")
    if layers.policy is not None:
        sections.append(f"Policy\n{policy_text(board, layers)}")
    if layers.visits is not None:
        sections.append(f"Visits\n{numbers_text(board, layers.visits)}")
    if layers.mistakes is not None:
        lines = [
            f"{rank}. cell {divmod(state, board.width)} costs {layers.mistakes[state]:.4g}"
            for rank, state in enumerate(layers.costliest().tolist(), start=1)
        ]
        sections.append("\n".join(["Costliest mistakes", *(lines or ["none"])]))
    return sections


def frame_text(board: Board | None, layers: Layers, episode: Episode, note: str) -> str:
    """One frame of the `ansi` mode: the layers, the map with the agent and its route, and the status."""
    status = "   ".join(part for part in (episode.status(), episode.event(), note) if part)
    if board is None:
        return f"state {episode.state}\n{status}\n"
    scene = f"{map_text(board, episode.trail, episode.state)}\n{status}\n"
    return "\n\n".join([*layer_sections(board, layers), scene])


def around_the_agent(frame: str, height: int) -> str:
    """At most `height` lines of a frame: those nearest the agent, and the status."""
    *lines, status = frame.splitlines()
    room = max(height - 1, 1)
    agent = max((row for row, line in enumerate(lines) if AGENT in line), default=len(lines))
    top = max(0, min(agent - room // 2, len(lines) - room))
    return "\n".join([*lines[top : top + room], status])


def _symbols(board: Board) -> list[str]:
    return [printable(symbol) for symbol in board.symbols.ravel().tolist()]


def _grid(cells: Sequence[str], width: int, gap: str = " ") -> str:
    sizes = {cell: len(cell) + (east_asian_width(cell[0]) in "WF") for cell in set(cells)}
    widest = max(sizes.values())
    padded = {cell: " " * (widest - size) + cell for cell, size in sizes.items()}
    rows = (cells[first : first + width] for first in range(0, len(cells), width))
    return "\n".join(gap.join(map(padded.__getitem__, row)) for row in rows)
