"""The frames of an episode: the trail, the agent and the status line, over a backdrop drawn once."""

import numpy as np
import pygame

from gridmdp_envs.rendering import colours, shapes
from gridmdp_envs.rendering.backdrop import MARKER, RULED_CELL, Placement, draw_map, draw_scale
from gridmdp_envs.rendering.board import Board
from gridmdp_envs.rendering.colours import Colour, Heat, Pixels
from gridmdp_envs.rendering.drawing import lettering, place, sprite, surface_over
from gridmdp_envs.rendering.episode import Episode, Step
from gridmdp_envs.rendering.layers import Layers

_MARGIN, _FOOTER, _NARROWEST = 16, 48, 448
_BLOCK = 16  # video encoders want sides that are a multiple of this
_FRESH_STEPS = 3


class Frames:
    """Draws frames of one size, whatever the layers. A frame costs the same however long the trail."""

    def __init__(self, board: Board | None, layers: Layers) -> None:
        self._scene = None if board is None else _Scene(board, layers)
        content = (0, 96) if self._scene is None else self._scene.at.rect.size
        self._width = _whole_blocks(max(content[0] + 2 * _MARGIN, _NARROWEST))
        self._height = _whole_blocks(content[1] + _MARGIN + _FOOTER)
        self._backdrop = np.full((self._height, self._width, 3), 255, np.uint8)
        self._note_room = self._width - 2 * _MARGIN
        if board is not None and self._scene is not None:
            self._scene.at.rect.center = self._width // 2, (self._height - _FOOTER + _MARGIN) // 2
            surface, heat = surface_over(self._backdrop), Heat.of(board, layers)
            draw_map(surface, self._scene.at, board, layers, heat)
            if heat is not None:
                end = draw_scale(surface, heat, self._width - _MARGIN, self._height - 13)
                self._note_room = end - _MARGIN
        self._with_trail = self._backdrop.copy()
        self._trail: list[Step] = []
        self._steps_drawn = 0

    def draw(self, episode: Episode, note: str) -> Pixels:
        """A new array that shows `episode`."""
        self._extend_trail(episode.trail)
        frame = self._with_trail.copy()
        surface = surface_over(frame)
        if self._scene is not None:
            self._scene.draw_agent(surface, episode)
        elif episode.state is not None:
            place(surface, lettering(f"state {episode.state}", 40), center=(self._width // 2, 64))
        line = self._height - 32
        event = lettering(episode.event(), 14, colours.INK if episode.terminated else colours.SLIP)
        room = place(surface, event, midright=(self._width - _MARGIN, line)).left - 2 * _MARGIN
        place(surface, lettering(episode.status(), 14, room=room), midleft=(_MARGIN, line))
        place(surface, lettering(note, 12, colours.MUTED, self._note_room), midleft=(_MARGIN, line + 19))
        return frame

    def _extend_trail(self, trail: list[Step]) -> None:
        if trail is not self._trail:
            self._with_trail[:] = self._backdrop
            self._trail, self._steps_drawn = trail, 0
        if self._scene is not None:
            surface = surface_over(self._with_trail)
            for step in trail[self._steps_drawn :]:
                self._scene.draw_step(surface, step, colours.TRAIL)
        self._steps_drawn = len(trail)


class _Scene:
    """The sizes and sprites with which an agent is drawn on one map."""

    def __init__(self, board: Board, layers: Layers) -> None:
        self.at = Placement.fitted(board, 768, 480)
        if self.at.cell < 16:
            self.at = Placement.fitted(board, 960, 640, largest=16)
        size = max(self.at.cell, MARKER)
        self._stroke = max(2, self.at.cell // 14)
        # Where a cell holds a number, the trail stops short of it.
        numbered = any(layer is not None for layer in (layers.values, layers.visits, layers.mistakes))
        self._clearance = 0.27 * self.at.cell if numbered and self.at.cell >= 40 else 0.0
        self._reach = 1 if board.wind is None else 1 + int(np.abs(board.wind).max())
        self._resting = sprite(shapes.agent(np.zeros(2, int)), size)
        self._agents = [sprite(shapes.agent(move), size) for move in board.moves]
        self._intents = []
        for move in board.moves:
            halo, arrow = shapes.arrow(move, 0.1, 0.49, 0.115), shapes.arrow(move, 0.12, 0.46, 0.08)
            self._intents.append(sprite([(halo, colours.PAPER), (arrow, colours.SLIP)], size * 3 // 2))

    def draw_step(self, surface: pygame.Surface, step: Step, colour: Colour) -> None:
        """A line for a move. A slip is a row of orange dots, and a jump a row of small ones."""
        start, end = (pygame.Vector2(self.at.centre(state)) for state in (step.state, step.next_state))
        if start == end:
            return
        start, end = start.move_towards(end, self._clearance), end.move_towards(start, self._clearance)
        (row, column), (to_row, to_column) = (
            divmod(s, self.at.columns) for s in (step.state, step.next_state)
        )
        jumped = max(abs(to_row - row), abs(to_column - column)) > self._reach
        colour = colours.SLIP if step.slipped else colour
        if jumped or (step.slipped and self.at.cell >= RULED_CELL):
            dots = max(2, round(start.distance_to(end) / (self._stroke * (3 if jumped else 2))))
            for dot in range(dots + 1):
                pygame.draw.aacircle(surface, colour, start.lerp(end, dot / dots), self._stroke * 0.6)
        else:
            side = (end - start).rotate(90).normalize() * (self._stroke // 2)
            pygame.draw.polygon(surface, colour, [start + side, end + side, end - side, start - side])
            for point in (start, end):
                pygame.draw.aacircle(surface, colour, point, self._stroke // 2)

    def draw_agent(self, surface: pygame.Surface, episode: Episode) -> None:
        """The latest steps in bold, the move that a slip spoiled, and the agent."""
        if episode.state is None:
            return
        for step in episode.trail[-_FRESH_STEPS:]:
            self.draw_step(surface, step, colours.AGENT)
        last = episode.trail[-1] if episode.trail else None
        if last is not None and last.slipped:
            place(surface, self._intents[last.action], center=self.at.centre(last.state))
        figure = self._resting if last is None else self._agents[last.action]
        place(surface, figure, center=self.at.centre(episode.state))


def _whole_blocks(pixels: int) -> int:
    return -(-pixels // _BLOCK) * _BLOCK
