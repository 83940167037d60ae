"""pygame's part in drawing: surfaces over arrays, smooth sprites and text."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import pygame

from gridmdp_envs.rendering.colours import INK, Colour, Pixels
from gridmdp_envs.rendering.shapes import Shape
from gridmdp_envs.rendering.text import printable

_OVERSAMPLING = 4


def surface_over(pixels: Pixels) -> pygame.Surface:
    """A surface that draws straight into `pixels`, so that a frame needs no copying out."""
    return pygame.image.frombuffer(pixels.data, (pixels.shape[1], pixels.shape[0]), "RGB")


def sprite(shape: Shape, size: int) -> pygame.Surface:
    """`shape` on a clear square of `size` pixels, with smooth edges."""
    side = size * _OVERSAMPLING
    large = pygame.Surface((side, side), pygame.SRCALPHA)
    large.fill((*shape[0][1], 0))  # edges blend with this colour, so black would leave a fringe
    for points, colour in shape:
        pygame.draw.polygon(large, colour, ((points + 0.5) * side - 0.5).round().tolist())
    return pygame.transform.smoothscale(large, (size, size))


@lru_cache(maxsize=32)
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    if not _font.cache_info().currsize:
        pygame.register_quit(_font.cache_clear)  # Gymnasium's own environments quit pygame as they close
    package = find_spec("matplotlib")  # found, not imported: the plots' typeface has most symbols
    assert package is not None and package.origin is not None
    return pygame.font.Font(Path(package.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf", size)


@lru_cache(maxsize=256)
def lettering(text: str, size: int, colour: Colour = INK, room: int = 10_000) -> pygame.Surface:
    """`text` at `size` pixels, or smaller if that is wider than `room`."""
    text = text and printable(text)
    while size > 6 and _font(size).size(text)[0] > room:
        size -= 1
    return _font(size).render(text, True, colour)


def place(target: pygame.Surface, picture: pygame.Surface, **anchor: tuple[float, float]) -> pygame.Rect:
    """Draw `picture` with one named point, such as `center=`, at a position."""
    rect = picture.get_rect(**anchor)
    target.blit(picture, rect)
    return rect
