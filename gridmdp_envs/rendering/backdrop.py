"""The part of a picture that stays the same through an episode: the map, its layers and their scale."""

from dataclasses import dataclass

import numpy as np
import pygame
from PIL import Image

from gridmdp_envs.rendering import colours, shapes
from gridmdp_envs.rendering.board import Board
from gridmdp_envs.rendering.colours import Heat, Pixels, short
from gridmdp_envs.rendering.drawing import lettering, place, sprite, surface_over
from gridmdp_envs.rendering.layers import Layers
from gridmdp_envs.rendering.rewards import cell_rewards

# In pixels: the largest cell, and the smallest that holds a number, a symbol and a gap.
LARGEST_CELL, NUMBERED_CELL, DETAILED_CELL, RULED_CELL = 96, 40, 8, 12
PRICED_CELL = 24  # the smallest that holds its reward
MARKER = 26  # the agent, a start or a goal is never smaller
_THINNEST_MAP = 16
_CONTOURS = 8


@dataclass(frozen=True)
class Placement:
    """Where a map of `rows` by `columns` cells lies in a picture."""

    rect: pygame.Rect
    rows: int
    columns: int

    @classmethod
    def fitted(cls, board: Board, width: int, height: int, largest: int = LARGEST_CELL) -> "Placement":
        """As large as fits at the origin, with whole pixels to a cell unless cells are tiny."""
        rows, columns = board.looks.shape
        cell = min(largest, width / columns, height / rows)
        cell = int(cell) if cell >= 4 else cell
        size = [max(round(cell * count), _THINNEST_MAP) for count in (columns, rows)]
        return cls(pygame.Rect((0, 0), size), rows, columns)

    @property
    def side(self) -> int:
        """The side of a cell in whole pixels."""
        return min(self.rect.width // self.columns, self.rect.height // self.rows)

    def numbered(self, heat: Heat | None) -> bool:
        """Whether the cells show the heat as numbers too."""
        return heat is not None and heat.name != "height" and self.side >= NUMBERED_CELL

    def centre(self, cell: int) -> tuple[int, int]:
        """The pixel in the middle of a cell."""
        row, column = divmod(cell, self.columns)
        return (
            self.rect.left + (2 * column + 1) * self.rect.width // (2 * self.columns),
            self.rect.top + (2 * row + 1) * self.rect.height // (2 * self.rows),
        )

    def cell_at(self, point: tuple[int, int]) -> int | None:
        """The cell under a pixel, or `None` off the map."""
        if not self.rect.collidepoint(point):
            return None
        row = (point[1] - self.rect.top) * self.rows // self.rect.height
        return row * self.columns + (point[0] - self.rect.left) * self.columns // self.rect.width


def draw_map(target: pygame.Surface, at: Placement, board: Board, layers: Layers, heat: Heat | None) -> None:
    """Draw the cells and everything that lies on them."""
    target.blit(surface_over(_ground(at, board, layers, heat)), at.rect)
    numbered = at.numbered(heat)
    if at.side >= DETAILED_CELL:
        _stamp(target, at, shapes.stamps(board, layers, numbered), at.side)
        _name_tiles(target, at, board, crowded=numbered or layers.policy is not None)
    else:
        stride = -(-MARKER * at.columns // at.rect.width)
        _stamp(target, at, shapes.sampled_arrows(board, layers, stride), MARKER)
    if at.side < MARKER * 2 // 3:
        _stamp(target, at, shapes.landmarks(board), MARKER)
    if at.side >= PRICED_CELL:
        _write_rewards(target, at, board, heat if numbered else None)
    if numbered and heat is not None:
        size = max(11, int(at.side * shapes.NUMBER_HEIGHT))
        room = max(22, round(at.side * (0.85 if layers.policy is None else shapes.NUMBER_ROOM)))
        for cell in np.flatnonzero(~np.isnan(heat.numbers)).tolist():
            number = lettering(heat.label(heat.numbers[cell]), size, room=room)
            place(target, number, center=at.centre(cell))
    for rank, cell in reversed(list(enumerate(layers.costliest().tolist(), start=1))):
        _mark_mistake(target, at, cell, rank)


def draw_scale(target: pygame.Surface, heat: Heat, right: int, middle: int) -> int:
    """Draw the key to a heat map leftward from `right`. Returns where it ends."""

    def word(text: str) -> pygame.Surface:
        return lettering(text, 12, colours.MUTED)

    def swatch(shades: Pixels) -> pygame.Surface:
        return surface_over(np.tile(shades, (10, 1, 1)))

    parts = [word(f"{heat.name} ")]
    if np.isfinite(heat.numbers).any():
        low = 0.0 if abs(heat.low) < 1e-4 * (heat.high - heat.low) else heat.low
        lowest = word("≤" * heat.clipped + heat.label(low))
        if heat.high == heat.low:
            parts += [swatch(heat.scale(10)), lowest]
        else:
            parts += [lowest, swatch(heat.scale(90)), word(heat.label(heat.high))]
    for infinity, colour in heat.infinities().items():
        parts += [word(" "), swatch(np.full((10, 3), colour, np.uint8)), word(short(infinity))]
    for part in reversed(parts):
        right = place(target, part, midright=(right, middle)).left - 5
    return right


def _ground(at: Placement, board: Board, layers: Layers, heat: Heat | None) -> Pixels:
    cells = colours.cell_colours(board, heat)
    if at.side < DETAILED_CELL and layers.visits is not None and layers.values is not None:
        tint = np.sqrt(shapes.visit_shares(board, layers.visits)).reshape(at.rows, at.columns, 1)
        cells = (cells + tint * np.subtract(colours.TRAIL, cells)).astype(np.uint8)
    pixels = np.array(Image.fromarray(cells).resize(at.rect.size, Image.Resampling.BOX))
    if at.side >= RULED_CELL:
        gap = 2 if at.side >= NUMBERED_CELL else 1
        for lines in (pixels, pixels.swapaxes(0, 1)):
            for offset in range(gap):
                rule = lines[at.side - offset : -1 : at.side]
                rule += (255 - rule) // (1 if gap == 2 else 2 if at.side >= MARKER else 4)
    if board.heights is not None and np.ptp(board.heights) > 0:
        levels = (board.heights - board.heights.min()) / np.ptp(board.heights) * _CONTOURS
        smooth = Image.fromarray(levels.astype(np.float32)).resize(at.rect.size, Image.Resampling.BICUBIC)
        level = np.asarray(smooth).clip(0.5, _CONTOURS - 0.5)
        pixels_to_contour = np.abs(level - level.round()) / (np.hypot(*np.gradient(level)) + 1e-9)
        pixels = (pixels * (1 - 0.28 * (1 - pixels_to_contour).clip(0, 1))[..., None]).astype(np.uint8)
    return pixels


def _stamp(target: pygame.Surface, at: Placement, stamps: list[shapes.Stamp], size: int) -> None:
    for shape, cells in stamps:
        picture = sprite(shape, size)
        for cell in cells.tolist():
            place(target, picture, center=at.centre(cell))


def _name_tiles(target: pygame.Surface, at: Placement, board: Board, crowded: bool) -> None:
    """Write the character of each tile that needs one: in a corner if the middle is taken."""
    for cell, symbol, has_icon in board.labels():
        size, shift = (at.side // 4, at.side // 3) if crowded or has_icon else (at.side * 2 // 5, 0)
        x, y = at.centre(cell)
        place(target, lettering(symbol, max(size, 7)), center=(x - shift, y - shift))


def _write_rewards(target: pygame.Surface, at: Placement, board: Board, heat: Heat | None) -> None:
    """Write each reward on a white tag: in the lower left corner of its cell, or the middle of an exit."""
    rewards, inset = cell_rewards(board), round(shapes.TAG_CORNER * at.side)
    size, room = max(9, round(shapes.TAG_HEIGHT * at.side)), max(22, round(shapes.TAG_ROOM * at.side))
    for cell in np.flatnonzero(~np.isnan(rewards)).tolist():
        x, y = at.centre(cell)
        if board.exits[cell] and (heat is None or np.isnan(heat.numbers[cell])):
            text = lettering(colours.signed(rewards[cell]), 2 * size, room=room * 3 // 2)
            tag = text.get_rect(center=(x, y))
        else:
            text = lettering(colours.signed(rewards[cell]), size, room=room)
            tag = text.get_rect(bottomleft=(x - inset + 1, y + inset))
        pygame.draw.rect(target, colours.PAPER, tag.inflate(3, 0), border_radius=3)
        target.blit(text, tag)


def _mark_mistake(target: pygame.Surface, at: Placement, cell: int, rank: int) -> None:
    frame = pygame.Rect(0, 0, max(at.side, 12), max(at.side, 12))
    frame.center = at.centre(cell)
    pygame.draw.rect(target, colours.RED, frame, max(2, at.side // 24))
    size = max(15, at.side // 4)
    inset = size // 2 if at.side >= NUMBERED_CELL else -2
    corner = (frame.right - inset, frame.top + inset)
    place(target, sprite([(shapes.disc(0.5), colours.RED)], size), center=corner)
    place(target, lettering(str(rank), size * 2 // 3, colours.PAPER), center=corner)
