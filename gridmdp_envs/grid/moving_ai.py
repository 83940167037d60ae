"""The `.map` files of the Moving AI pathfinding benchmarks."""

import re
from itertools import islice

from gridmdp_envs.grid.cells import Lines
from gridmdp_envs.grid.checks import check_cell_count
from gridmdp_envs.grid.grid import Grid, symbols_of
from gridmdp_envs.grid.rectangle import refuse_ragged, refuse_unknown
from gridmdp_envs.grid.tiles import STANDARD_TILES, Legend, Tile, role_symbol
from gridmdp_envs.sheets import fault

# G is ground and S is swamp; @ and O are out of bounds, T is trees and W is water.
_ALPHABET = {".": ".", "G": ".", "S": ".", "@": "#", "O": "#", "T": "#", "W": "W"}
# Under these, minus the value of a cell is the length of its shortest path, as the benchmarks count it.
_RULES = {"gamma": 1.0, "moves": 8, "octile": True, "slip": 0.0, "step_reward": -1.0, "goal_reward": "step"}


def has_header(lines: Lines) -> bool:
    """Whether the text opens like a Moving AI map."""
    opening = islice((text.lower().split() for text in lines.values() if text.strip()), 2)
    return [words[0] for words in opening] in (["type", "height"], ["type", "width"])


def read(lines: Lines, legend: Legend) -> Grid:
    """The map, which marks neither a start nor a goal. The user's tiles come before the alphabet."""
    rows = {line: text.strip() for line, text in lines.items() if text.strip()}
    height, width = _dimensions([(line, rows.pop(line).lower()) for line in list(rows)[:4]])
    check_cell_count(height, width)
    if len(rows) != height:
        problem = f"the header gives a height of {height}, but the map has {len(rows)} rows"
        raise fault(max(rows or lines), 0, problem)
    legend = {**legend, "W": legend.get("W", Tile())}
    own = {symbol: symbol for symbol, tile in legend.items() if tile is not STANDARD_TILES.get(symbol)}
    alphabet = {typed: role_symbol(legend, usual) for typed, usual in _ALPHABET.items()} | own
    known = {typed.lower(): alphabet[typed] for typed in _ALPHABET} | alphabet
    refuse_unknown(rows, "".join(known), f"A Moving AI map holds {' '.join(alphabet)}")
    refuse_ragged(rows, width)
    respell = str.maketrans(known)
    symbols = symbols_of([text.translate(respell) for text in rows.values()])
    return Grid(symbols, legend, water=symbols == "W", customary_rules=_RULES)


def _dimensions(header: list[tuple[int, str]]) -> tuple[int, int]:
    if header[0][1].split() != ["type", "octile"]:
        raise fault(header[0][0], 0, "the only type of Moving AI map is 'type octile'")
    sides = {}
    for line, text in header[1:3]:
        if not (found := re.fullmatch(r"(height|width)\s+([1-9][0-9]{0,17})", text)):
            raise fault(line, 0, "expected 'height' or 'width' and a positive number")
        sides[found[1]] = int(found[2])
    if len(sides) < 2 or header[-1][1] != "map":
        raise fault(header[-1][0], 0, "a Moving AI header has four lines: type, height, width and 'map'")
    return sides["height"], sides["width"]
