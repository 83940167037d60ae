"""The `.map` files of the Moving AI pathfinding benchmarks."""

import re
from itertools import islice

from gridmdp_envs.grid.cells import Row
from gridmdp_envs.grid.checks import check_cell_count
from gridmdp_envs.grid.grid import Grid, symbols_of
from gridmdp_envs.grid.rectangle import refuse_ragged, refuse_unknown
from gridmdp_envs.grid.tiles import STANDARD_TILES, Legend, Tile, role_symbol

# G is ground and S is swamp; @ and O are out of bounds, T is trees and W is water.
_ALPHABET = {".": ".", "G": ".", "S": ".", "@": "#", "O": "#", "T": "#", "W": "W"}
# Under these, minus the value of a cell is the length of its shortest path, as the benchmarks count it.
_RULES = {"gamma": 1.0, "moves": 8, "octile": True, "slip": 0.0, "step_reward": -1.0, "goal_reward": "step"}
_HEADER_LINES = 4


def has_header(lines: list[Row]) -> bool:
    """Whether the text opens like a Moving AI map."""
    opening = islice((text.lower().split() for _, text in lines if text.strip()), 2)
    return [words[0] for words in opening] in (["type", "height"], ["type", "width"])


def read(lines: list[Row], legend: Legend) -> Grid:
    """The map, which marks neither a start nor a goal."""
    lines = [Row(line, text.strip()) for line, text in lines if text.strip()]
    height, width = _dimensions(lines[:_HEADER_LINES])
    check_cell_count(height, width)
    rows = lines[_HEADER_LINES:]
    if len(rows) != height:
        raise lines[-1].fault(0, f"the header gives a height of {height}, but the map has {len(rows)} rows")
    legend = {**legend, "W": legend.get("W", Tile())}
    own = {symbol: symbol for symbol, tile in legend.items() if tile is not STANDARD_TILES.get(symbol)}
    alphabet = {typed: role_symbol(legend, usual) for typed, usual in _ALPHABET.items()} | own
    refuse_unknown(
        rows, "".join(alphabet) + "".join(alphabet).lower(), f"A Moving AI map holds {' '.join(alphabet)}"
    )
    alphabet = {
        typed.lower(): symbol for typed, symbol in alphabet.items() if len(typed.lower()) == 1
    } | alphabet
    refuse_ragged(rows, width)
    respell = str.maketrans(alphabet)
    symbols = symbols_of([text.translate(respell) for _, text in rows])
    return Grid(symbols, legend, water=symbols == "W", customary_rules=_RULES)


def _dimensions(header: list[Row]) -> tuple[int, int]:
    if header[0].text.lower().split() != ["type", "octile"]:
        raise header[0].fault(0, "the only type of Moving AI map is 'type octile'")
    sides = {}
    for row in header[1:3]:
        if not (found := re.fullmatch(r"(height|width)\s+([1-9][0-9]{0,17})", row.text.lower())):
            raise row.fault(0, "expected 'height' or 'width' and a positive number")
        sides[found[1]] = int(found[2])
    if len(sides) < 2 or header[-1].text.lower() != "map":
        raise header[-1].fault(0, "a Moving AI header has four lines: type, height, width and 'map'")
    return sides["height"], sides["width"]
