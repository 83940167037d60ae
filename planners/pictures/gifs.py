"""Frames to a GIF file."""

import base64
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from pathlib import Path

import numpy as np
from PIL import Image

from gridmdp_envs.files import replacing
from gridmdp_envs.rendering import colours
from gridmdp_envs.rendering.colours import Pixels

_LAST_FRAME_MS = 1500
_KEEP_FRAME = 1  # the disposal method that leaves a frame under the next
_ALWAYS = (colours.PAPER, colours.INK, colours.GOLD, colours.RED, colours.AGENT, colours.TRAIL, colours.SLIP)


class GifPath(type(Path())):  # type: ignore[misc]
    """The path of a GIF, which a notebook plays."""

    def _repr_html_(self) -> str | None:
        if self.suffix.lower() != ".gif" or not self.is_file():  # a path made from this one has its class
            return None
        return f'<img alt="GIF" src="data:image/gif;base64,{base64.b64encode(self.read_bytes()).decode()}">'


def check_fps(fps: object) -> None:
    """Refuse a frame rate that a GIF cannot have: viewers slow down anything above 50."""
    if not (isinstance(fps, Real) and 0.01 <= float(fps) <= 50):
        raise ValueError(f"fps must be a number from 0.01 to 50, not {fps!r}")


def check_gif(path: str | os.PathLike[str], fps: object) -> None:
    """Refuse, ahead of the drawing, what `write_gif` would."""
    check_fps(fps)
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"the file's name must end in .gif, unlike {os.fspath(path)!r}")


def write_gif(
    path: str | os.PathLike[str], frames: Iterable[Pixels], samples: Sequence[Pixels], fps: float
) -> Path:
    """Write a looping GIF that rests on its last frame, at the rate nearest `fps` that it can have.

    All frames take their colours from `samples`, so that nothing flickers and only changes are stored.
    """
    check_gif(path, fps)
    # A GIF counts in hundredths of a second.
    ms = 10 * min(math.floor(100 / fps), math.ceil(100 / fps), key=lambda delay: abs(100 / delay - fps))
    with replacing(path) as scratch:
        first, *rest = _changes(frames, _palette(samples))
        last_ms = max(ms, _LAST_FRAME_MS)
        first.save(
            scratch,
            save_all=True,
            append_images=rest,
            duration=[ms] * len(rest) + [last_ms] if rest else last_ms,
            loop=0,
            disposal=_KEEP_FRAME,
            optimize=False,  # Pillow would look for the changes again, pixel by pixel in Python objects
        )
    return GifPath(Path(path).expanduser())


def _changes(frames: Iterable[Pixels], palette: Image.Image) -> Iterator[Image.Image]:
    """The frames in the palette's colours, clear wherever they repeat the one before."""
    shades, before = palette.getpalette() or [], None
    clear = len(shades) // 3
    for frame in frames:
        indices = np.asarray(Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE))
        image = Image.fromarray(indices if before is None else np.where(indices == before, clear, indices))
        image.putpalette([*shades, *colours.PAPER])
        if before is not None:
            image.info["transparency"] = clear
        before = indices
        yield image


def _palette(samples: Sequence[Pixels]) -> Image.Image:
    pixels = np.concatenate([sample.reshape(-1, 3) for sample in samples])
    # Flat areas would claim most of the colours, so each counts only by the root of its size.
    codes, counts = np.unique(pixels @ np.array([1, 256, 65536], "<u4"), return_counts=True)
    weighted = np.repeat(codes.astype("<u4"), np.sqrt(counts).astype(int)).view(np.uint8).reshape(1, -1, 4)
    palette = Image.fromarray(weighted[..., :3]).quantize(255 - len(_ALWAYS))  # and one is clear
    found = np.reshape(palette.getpalette() or [], (-1, 3))
    # Colours are matched coarsely, so one close to white could be picked for the paper.
    palette.putpalette(np.vstack((found[found.min(axis=1) < 246], _ALWAYS)).ravel().tolist())
    return palette
