"""The palette and the colour of each cell, for frames and plots alike.

Tiles differ in lightness and in shape as well as in hue, so they survive greyscale and colour blindness.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.rendering.board import Board, Look
from gridmdp_envs.rendering.layers import Layers

Colour: TypeAlias = tuple[int, int, int]
Pixels: TypeAlias = NDArray[np.uint8]
Ramp: TypeAlias = tuple[Colour, ...]

PAPER = (255, 255, 255)
INK = (28, 35, 51)
MUTED = (104, 113, 130)
FLOOR = (234, 237, 242)
WALL = (58, 66, 84)
GOLD = (252, 196, 48)
RED = (196, 48, 43)
AGENT = (104, 52, 190)
TRAIL = (158, 122, 220)
SLIP = (238, 116, 0)
WIND = (44, 98, 160)
MINUS_INFINITY = (176, 168, 164)
PLUS_INFINITY = (96, 116, 232)

TILES: dict[Look, Colour] = dict.fromkeys(Look, FLOOR) | {
    Look.WALL: WALL,
    Look.GOAL: GOLD,
    Look.PIT: RED,
    Look.HOLE: (98, 134, 178),
    Look.OBSTACLE: (232, 176, 150),
    Look.CLIFF: (128, 78, 60),
    Look.PORTAL: (218, 204, 244),
    Look.CUSTOM: (204, 226, 214),
}

# A key and its doors share one of these.
KEYS = ((230, 130, 0), (50, 144, 220), (0, 166, 120), (214, 104, 166), (168, 136, 84), (132, 140, 156))

# Every ramp darkens steadily, and stays light enough for ink on top.
RAMPS: dict[str, Ramp] = {
    "value": ((255, 253, 228), (208, 237, 186), (134, 207, 188), (92, 184, 206), (84, 156, 214)),
    "negative": ((255, 226, 216), (250, 174, 146), (234, 116, 98)),
    "visits": ((248, 246, 252), (214, 204, 236), (172, 148, 218)),
    "regret": ((255, 238, 220), (253, 190, 140), (240, 110, 76)),
    "height": ((226, 238, 208), (222, 216, 160), (204, 168, 116), (160, 116, 88)),
}

_SPECKLED_SIDE, _THIN = 100, 2  # in cells
_ROUNDING = 1e-12  # of the scale: a value this little below 0 is 0


def blend(ramp: Ramp, shares: Floats) -> Pixels:
    """The colours at `shares` of the way along `ramp`."""
    stops, fine = np.linspace(0, 1, len(ramp)), np.linspace(0, 1, 256)
    table = np.stack([np.interp(fine, stops, channel) for channel in np.transpose(ramp)], axis=-1)
    colours: Pixels = table.round().astype(np.uint8)[(shares.clip(0, 1) * 255).round().astype(np.uint8)]
    return colours


@dataclass(frozen=True, eq=False)
class Heat:
    """Numbers shown as colour, on a scale that spans the finite ones.

    Attributes:
        name: What they are; a key of `RAMPS`.
        numbers: `(C,)`, NaN in the cells that keep their own colour. Regrets are fractions of their sum.
        low, high: The ends of the scale.
        clipped: Whether a few outliers lie below `low`, as cells walled in with a pit do on a large map.
    """

    name: str
    numbers: Floats
    low: float
    high: float
    clipped: bool

    @classmethod
    def of(cls, board: Board, layers: Layers) -> "Heat | None":
        """The first of values, visits, mistakes and terrain that there is."""
        choices = {
            "value": layers.values,
            "visits": layers.visits,
            "regret": layers.mistakes,
            "height": board.heights,
        }
        for name, given in choices.items():
            if given is not None:
                numbers = np.where(board.acting(), given.ravel(), np.nan)
                finite = numbers[np.isfinite(numbers)]
                low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
                if name == "regret":  # only the mistakes are coloured
                    total = np.nansum(numbers) or 1.0
                    shares = np.divide(numbers, total, out=numbers.copy(), where=np.isfinite(numbers))
                    return cls(name, np.where(numbers > 0, shares, np.nan), 0.0, float(high / total), False)
                usual = np.quantile(finite, 0.005) if finite.size > 1000 else low
                clipped = bool(high - usual > 0 and usual - low > (high - low) / 4)
                return cls(name, numbers, float(usual if clipped else low), float(high), clipped)
        return None

    def label(self, number: float) -> str:
        """One of the numbers in a few characters."""
        if self.name != "regret" or number == np.inf:
            return short(number)
        return "<1%" if 0 < number < 0.01 else f"{number:.0%}"

    def shades(self, numbers: Floats) -> Pixels:
        """The colours of finite numbers. Negative values have a ramp of their own, which darkens downward."""
        low, high = self.low, self.high
        if self.name != "value" or low >= 0:
            return blend(RAMPS[self.name], (numbers - low) / (high - low or 1.0))
        if high < 0:
            return blend(RAMPS["negative"], (high - numbers) / (high - low or 1.0))
        # Each sign has its whole ramp, unless the other reaches over ten times as far.
        colours = blend(RAMPS["value"], np.minimum(numbers, high) / (max(high, -low / 10) or 1.0))
        losing = numbers < _ROUNDING * (low - high)
        colours[losing] = blend(RAMPS["negative"], np.maximum(numbers[losing], low) / min(low, -high / 10))
        return colours

    def scale(self, steps: int) -> Pixels:
        """`(steps, 3)`, the colours from `low` to `high`."""
        return self.shades(np.linspace(self.low, self.high, steps))

    def colours(self) -> Pixels:
        """`(C, 3)`. Each infinity has a colour of its own, off the scale."""
        colours = self.shades(np.where(np.isfinite(self.numbers), self.numbers, self.low))
        for infinity, colour in self.infinities().items():
            colours[self.numbers == infinity] = colour
        return colours

    def infinities(self) -> dict[float, Colour]:
        """The infinite values that occur, with their colours."""
        both = {-np.inf: MINUS_INFINITY, np.inf: PLUS_INFINITY}
        return {infinity: colour for infinity, colour in both.items() if (self.numbers == infinity).any()}


def cell_colours(board: Board, heat: Heat | None) -> Pixels:
    """`(H, W, 3)`: each tile's own colour or the heat, with hills lit from the top left."""
    colours = np.array([TILES[look] for look in Look], np.uint8)[board.looks.ravel()]
    if board.wind is not None:
        strength = np.abs(board.wind).max(axis=-1).ravel()
        windy = (strength > 0) & board.cells(Look.FLOOR, Look.START)
        colours[windy] = blend((FLOOR, (184, 212, 240)), strength[windy] / max(strength.max(), 1))
    if heat is not None:
        heated = ~np.isnan(heat.numbers) & (~board.cells(Look.GOAL, Look.PIT) | board.exits)
        np.copyto(colours, heat.colours(), where=heated[:, None])
        if max(board.looks.shape) > _SPECKLED_SIDE:
            _fade_speckle(colours, board)
    grid = colours.reshape(*board.looks.shape, 3)
    if board.heights is not None and heat is not None and heat.name == "height":
        rise = sum(np.gradient(board.heights, axis=k) for k in (0, 1) if board.looks.shape[k] > 1)
        light = 1 + 0.1 * np.asarray(rise / (np.abs(rise).max() or 1.0), np.float32)
        return np.asarray(np.clip(grid * light[..., None], 0, 255), np.uint8)
    return grid


def _fade_speckle(colours: Pixels, board: Board) -> None:
    """Tint thin walls and pits like the nearest floor: as dark dots, they would drown heat and arrows."""
    from scipy.ndimage import distance_transform_edt

    depth, cell = distance_transform_edt(~board.acting().reshape(board.looks.shape), return_indices=True)
    nearest = np.ravel_multi_index(cell, board.looks.shape, mode="clip").ravel()
    faded = board.cells(Look.WALL, Look.PIT, Look.HOLE) & (depth.ravel() <= _THIN)
    colours[faded] = 0.3 * colours[faded] + 0.7 * colours[nearest[faded]]


def signed(reward: float) -> str:
    """A reward in a few characters, with its sign."""
    text = f"{reward + 0.0:g}"
    fits = len(text.lstrip("-")) <= 5 and "e" not in text
    return "+" * bool(reward > 0) + (text if fits else short(reward))


def short(number: float) -> str:
    """A number in a few characters, to fit a cell."""
    size = abs(number)
    if size == np.inf:
        return "∞" if number > 0 else "-∞"
    if size == 0 or 1 <= size < 99.95:
        return f"{number + 0.0:.3g}"
    if 0.001 <= size < 1e5:
        return f"{number:.{3 if size < 0.01 else 2 if size < 1 else 0}f}"
    digit, power = f"{number:.0e}".split("e")
    return f"{digit}e{int(power)}"
