"""Floor plans: one pixel is one cell, and a dark one is a wall."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from gridmdp_envs.files import expecting
from gridmdp_envs.grid.checks import check_cell_count
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.tiles import Colours, Legend, plain_symbol

_FORMATS = ("PNG", "PPM", "JPEG", "BMP", "GIF")  # Pillow's PPM includes PGM and PBM
_MID_GREY = 128
_TOP_LEVELS = {"L;2": 3, "L;4": 15}  # of grey in 2 and 4 bits


def read_image(path: Path, legend: Legend, colours: Colours) -> Grid:
    """The map in a picture. A pixel of exactly one of `colours` has that tile."""
    with warnings.catch_warnings(), expecting("an image"):
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
        try:
            with Image.open(path, formats=_FORMATS) as image:  # which reads no more than the header
                check_cell_count(image.height, image.width)
                if image.format in ("JPEG", "MPO"):
                    if colours:
                        raise ValueError(
                            "tiles: a JPEG does not keep colours exactly, so draw the map as PNG"
                        )
                elif getattr(image, "is_animated", False):
                    raise ValueError("the image is animated: save the frame with the map alone")
                top = _TOP_LEVELS.get(str(image.tile[0][3])) if image.tile else None
                if top and image.info.get("transparency", 255) <= top:  # Pillow scales only the pixels
                    image.info["transparency"] *= 255 // top
                seen = _on_white(ImageOps.exif_transpose(image))
        except Image.DecompressionBombError:
            raise ValueError("the image is over the limit of 10 million cells, one to a pixel") from None
    dark, pixels = np.asarray(seen.convert("L")) < _MID_GREY, np.asarray(seen)
    symbols = np.where(dark, plain_symbol(legend, "#"), plain_symbol(legend, "."))
    named = np.zeros(dark.shape, bool)
    for colour, symbol in colours.items():
        matches = (pixels == list(bytes.fromhex(colour[1:]))).all(axis=-1)
        if not matches.any():
            raise ValueError(f"tiles: no pixel has the colour {colour}")
        symbols[matches], named[matches] = symbol, True
    shades = pixels[~named] if dark[~named].all() or not dark.any() else pixels[:0, 0]
    if (dark.all() and not colours) or (shades != shades[:1]).any():
        raise ValueError(
            f"{'every' if dark.any() else 'no'} pixel is darker than mid-grey, so walls cannot be told from"
            " floor: raise the contrast, or name the colours, as in tiles={'#C0C0C0': Tile(blocks=True)}"
        )
    return Grid(symbols, legend)


def _on_white(image: Image.Image) -> Image.Image:
    """`image` in 8-bit RGB, as it looks on a white page."""
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip rather than scale
        levels = np.asarray(image)
        clear = levels == image.info.get("transparency", -1)
        image = Image.fromarray(np.where(clear, 255, levels >> 8).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
