"""The frames of an episode: the trail, the agent and the status line, over a backdrop drawn once."""

import numpy as np
import pygame

from gridmdp_envs.rendering import colours, shapes
from gridmdp_envs.rendering.backdrop import MARKER, NUMBERED_CELL, RULED_CELL, Placement, draw_map, draw_scale
from gridmdp_envs.rendering.board import Board
from gridmdp_envs.rendering.colours import Heat, Pixels
from gridmdp_envs.rendering.drawing import lettering, place, sprite, surface_over
from gridmdp_envs.rendering.episode import Episode, Step
from gridmdp_envs.rendering.layers import Layers

_MARGIN, _FOOTER, _NARROWEST = 16, 48, 448
_BLOCK = 16  # video encoders want sides that are a multiple of this
_DARKEST_TILE = 128


def name_card(name: str) -> Pixels:
    """A state's name, which is all that there is to show without a map."""
    card = np.full((112, _NARROWEST, 3), 255, np.uint8)
    text = lettering(name, 40, room=_NARROWEST - 2 * _MARGIN)
    place(surface_over(card), text, center=(_NARROWEST // 2, 64))
    return card


def with_status(picture: Pixels, episode: Episode, note: str) -> Pixels:
    """Any picture of an episode, above our status line."""
    height, width, _ = picture.shape
    frame = _page(width, height)
    left = (frame.shape[1] - width) // 2
    frame[:height, left : left + width] = picture
    _draw_status(surface_over(frame), episode, note, frame.shape[1] - 2 * _MARGIN)
    return frame


def _draw_status(surface: pygame.Surface, episode: Episode, note: str, note_room: int) -> None:
    line = surface.get_height() - 32
    event = lettering(episode.event(), 14, colours.INK if episode.terminated else colours.SLIP)
    room = place(surface, event, midright=(surface.get_width() - _MARGIN, line)).left - 2 * _MARGIN
    place(surface, lettering(episode.status(), 14, room=room), midleft=(_MARGIN, line))
    place(surface, lettering(note, 13, room=note_room), midleft=(_MARGIN, line + 19))


class Frames:
    """Draws frames of one size, whatever the layers. The trail grows on the backdrop a step at a time."""

    def __init__(self, board: Board, layers: Layers) -> None:
        at, heat = _placement(board), Heat.of(board, layers)
        backdrop = _page(at.rect.width + 2 * _MARGIN, at.rect.height + _MARGIN)
        height, width, _ = backdrop.shape
        at.rect.center = width // 2, (height - _FOOTER + _MARGIN) // 2
        surface, right, numbered = surface_over(backdrop), width - _MARGIN, at.numbered(heat)
        draw_map(surface, at, board, layers, heat)
        self._note_room = (right if heat is None else draw_scale(surface, heat, right, height - 13)) - _MARGIN
        self._board, self._at, self._backdrop, self._with_trail = board, at, backdrop, backdrop.copy()
        self._trail: list[Step] = []
        self._steps_drawn = 0
        self._radius = 1 if at.side < RULED_CELL else max(2, round(at.side / (40 if numbered else 24)))
        self._colour = colours.TRAIL if at.side >= NUMBERED_CELL and not numbered else colours.AGENT
        self._clearance = 0.3 * at.side if numbered else 0.0  # the trail stops short of a number
        self._reach = 1 if board.wind is None else 1 + int(np.abs(board.wind).max())
        # Numbers and arrows are put back on top of the trail; white is the colour that this copy leaves out.
        is_ink = backdrop.max(axis=-1, keepdims=True) < _DARKEST_TILE
        self._ink = surface_over(np.where(is_ink & numbered, backdrop, np.uint8(255)))
        self._ink.set_colorkey(colours.PAPER)
        size = max(at.side, MARKER)
        self._resting = sprite(shapes.agent(np.zeros(2, int)), size)
        self._agents = [sprite(shapes.agent(move), size) for move in board.moves]
        self._intents = [sprite(shapes.intent(move), size * 3 // 2) for move in board.moves]
        self._carried = sprite(keys, size) if (keys := shapes.carried(board)) else None

    def draw(self, episode: Episode, note: str) -> Pixels:
        """A new array with the trail, the move that a slip spoiled, the agent and the status."""
        if episode.trail is not self._trail:
            self._with_trail[:] = self._backdrop
            self._trail, self._steps_drawn = episode.trail, 0
        for step in self._trail[self._steps_drawn :]:
            self._draw_step(surface_over(self._with_trail), step)
        self._steps_drawn = len(self._trail)

        frame = self._with_trail.copy()
        surface, last = surface_over(frame), self._trail[-1] if self._trail else None
        if last is not None and last.slipped:
            self._put(surface, self._intents[last.action], last.state)
        if episode.state is not None:
            agent = self._agents[self._board.move_of(last.state, last.action)] if last else self._resting
            self._put(surface, agent, episode.state)
            if self._carried is not None:
                self._put(surface, self._carried, episode.state)
        _draw_status(surface, episode, "   ".join(filter(None, (self._board.caption, note))), self._note_room)
        return frame

    def _put(self, surface: pygame.Surface, picture: pygame.Surface, state: int) -> None:
        if (cell := int(self._board.cell_of(state))) >= 0:
            place(surface, picture, center=self._at.centre(cell))

    def _draw_step(self, surface: pygame.Surface, step: Step) -> None:
        """A line for a move, close orange dots for a slip, and sparse dots for a jump."""
        cells = [int(self._board.cell_of(state)) for state in (step.state, step.next_state)]
        if cells[0] == cells[1] or min(cells) < 0:
            return
        start, end = (pygame.Vector2(self._at.centre(cell)) for cell in cells)
        start, end = start.move_towards(end, self._clearance), end.move_towards(start, self._clearance)
        (row, column), (to_row, to_column) = (divmod(cell, self._at.columns) for cell in cells)
        jumped = max(abs(to_row - row), abs(to_column - column)) > self._reach
        slipped = step.slipped and self._at.side >= RULED_CELL
        colour = colours.SLIP if slipped else self._colour
        spacing = self._radius * (6 if jumped else 2.6) if jumped or slipped else 1
        dots = max(1, round(start.distance_to(end) / spacing))
        touched = [
            pygame.draw.circle(surface, colour, start.lerp(end, dot / dots), self._radius)
            for dot in range(dots + 1)
        ]
        area = touched[0].union(touched[-1])
        surface.blit(self._ink, area, area)


def _placement(board: Board) -> Placement:
    at = Placement.fitted(board, 768, 480)
    return at if at.side >= 16 else Placement.fitted(board, 960, 640, largest=16)


def _page(width: int, height: int) -> Pixels:
    """A white frame with room for a picture of this size and the status."""
    sides = [-(-pixels // _BLOCK) * _BLOCK for pixels in (height + _FOOTER, max(width, _NARROWEST))]
    return np.full((*sides, 3), 255, np.uint8)
