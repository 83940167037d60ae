"""What each map character means."""

import re
import sys
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, product
from typing import TypeAlias

import numpy as np

from gridmdp_envs.grid.checks import Cell, as_cell
from gridmdp_envs.model.numbers import number


@dataclass(frozen=True, kw_only=True)
class Tile:
    """A kind of cell. `Tile()` is plain floor; `tiles={"~": Tile(reward=-5)}` adds mud to a map.

    Fields that contradict each other, such as `blocks` and `reward`, are refused. Each name of a key and
    each cell that pays once doubles the number of states, of which a map may have 10 million.

    Attributes:
        reward: Paid on entering, in place of the step, goal or pit reward.
        blocks: It cannot be entered.
        ends: Entering it ends the episode. By default, true of goals and pits.
        goal: It pays `goal_reward`, and an episode that ends here is a success.
        pit: It pays `pit_reward`.
        start: Episodes start here.
        sends_to: Where it sends the agent: a cell, a map character or `"start"`; evenly, if that
            names several cells. Without a `reward` it pays what the destination pays.
        on_leaving: It is entered like floor; the next action, whichever that is, pays and sends or ends.
        key: Entering it picks up the key of this name, for the rest of the episode.
        door: It is a wall until the key of this name has been picked up.
        once: Each such cell pays its reward once in an episode, and after that the step reward.
    """

    reward: float | None = None
    blocks: bool = False
    ends: bool | None = None
    goal: bool = False
    pit: bool = False
    start: bool = False
    sends_to: Cell | str | None = None
    on_leaving: bool = False
    key: str | None = None
    door: str | None = None
    once: bool = False

    def __post_init__(self) -> None:
        if self.ends is None:
            object.__setattr__(self, "ends", self.goal or self.pit)
        if self.reward is not None:
            object.__setattr__(self, "reward", number("a tile's reward", self.reward))
        if not isinstance(self.sends_to, str | None):
            object.__setattr__(self, "sends_to", as_cell("sends_to", self.sends_to))
        for flag in ("blocks", "ends", "goal", "pit", "start", "on_leaving", "once"):
            if not isinstance(getattr(self, flag), bool | np.bool_):
                raise ValueError(f"a tile's {flag} must be True or False, not {getattr(self, flag)!r}")
        for role, name in (("key", self.key), ("door", self.door)):
            if isinstance(name, int) and not isinstance(name, bool):
                object.__setattr__(self, role, str(name))
            elif not (name is None or (isinstance(name, str) and name and name.isprintable())):
                raise ValueError(f"a tile's {role} must be a name, such as {role}='a', not {name!r}")
        for first, second in _CONTRADICTIONS:
            if all(getattr(self, field) not in (None, False) for field in (first, second)):
                raise ValueError(f"a tile cannot have both {first} and {second}")
        if self.on_leaving and self.sends_to is None and not self.ends:
            raise ValueError("a tile with on_leaving needs sends_to, or must end the episode")
        if self.once and self.reward is None and not (self.goal or self.pit):
            raise ValueError("a tile with once needs a reward")

    @property
    def is_shut(self) -> bool:
        """Whether an agent that carries nothing cannot enter it."""
        return self.blocks or self.door is not None

    @property
    def is_exit(self) -> bool:
        """Whether the episode ends with the action after entering it."""
        return bool(self.ends and self.on_leaving)

    @property
    def is_terminal(self) -> bool:
        """Whether the episode ends on entering it."""
        return bool(self.ends and not self.on_leaving)


_CONTRADICTIONS = (
    *product(["blocks"], ("reward", "goal", "pit", "ends", "start", "sends_to", "key", "door", "once")),
    ("start", "door"),
    ("start", "once"),
    ("on_leaving", "once"),
    ("goal", "pit"),
    ("ends", "start"),
    ("ends", "sends_to"),
)

Legend: TypeAlias = Mapping[str, Tile]
Colours: TypeAlias = Mapping[str, str]  # from `#RRGGBB` to a key of the legend

STANDARD_TILES: Legend = {
    ".": Tile(),
    "#": Tile(blocks=True),
    "S": Tile(start=True),
    "G": Tile(goal=True),
    "P": Tile(pit=True),
    "H": Tile(ends=True),
    "X": Tile(reward=-100),
    "C": Tile(reward=-100, sends_to="start"),
}
_COLOUR = re.compile(r"#?(?:00|FF)?([0-9A-F]{6})", re.IGNORECASE)  # openpyxl puts an opacity first
_SYNONYMS = {"F": ".", "□": ".", "●": "G", "×": "X"}
# Blanks, `start=` and `goal=` need these tiles even where the user has taken their characters.
_STAND_INS = {".": "·", "#": "¦", "S": "»", "G": "¤"}


def with_standard_tiles(*additions: Legend | None) -> Legend:
    """The standard tiles, extended and overridden by each of `additions` in turn."""
    legend = dict(STANDARD_TILES)
    for tiles in additions:
        if not isinstance(tiles, Mapping | None):
            raise ValueError(f"tiles must be a dict from map characters to Tile, not {tiles!r}")
        legend |= tiles or {}
    for symbol, tile in legend.items():
        if not (isinstance(symbol, str) and len(symbol) == 1 and symbol.isprintable()):
            raise ValueError(f"tiles: the key {symbol!r} is not one printable character")
        if not isinstance(tile, Tile):
            raise ValueError(f"tiles[{symbol!r}] must be a Tile, such as Tile(reward=-5), not {tile!r}")
    keys = {None, *(tile.key for tile in legend.values())}
    for symbol, tile in legend.items():
        if tile.door not in keys:
            raise ValueError(f"tiles[{symbol!r}] is a door that nothing opens: no tile has key={tile.door!r}")
    for usual, stand_in in _STAND_INS.items():
        if legend[usual] != STANDARD_TILES[usual]:
            free = next(chr(code) for code in count(ord(stand_in)) if chr(code) not in legend)
            legend = {free: STANDARD_TILES[usual]} | legend
    return legend


def without_colours(tiles: Legend | None) -> tuple[Legend | None, Colours]:
    """`tiles` with a character in place of each key that is a colour, and those characters."""
    if not isinstance(tiles, Mapping):
        return tiles, {}
    codes = {key: found for key in tiles if (found := _COLOUR.fullmatch(str(key)))}
    own, colours = {key: tile for key, tile in tiles.items() if key not in codes}, {}
    for key, code in codes.items():
        if not isinstance(tiles[key], Tile):
            raise ValueError(f"tiles[{key!r}] must be a Tile, such as Tile(blocks=True), not {tiles[key]!r}")
        alike = (symbol for symbol, tile in {**STANDARD_TILES, **own}.items() if tile == tiles[key])
        symbol = colours[f"#{code[1].upper()}"] = next(alike, None) or next(spare_letters(own))
        own[symbol] = tiles[key]
    return own, colours


def spare_letters(taken: Container[str]) -> Iterator[str]:
    """Characters for tiles that the user has given none."""
    letters = map(chr, range(ord("\N{GREEK SMALL LETTER ALPHA}"), sys.maxunicode))
    return (letter for letter in letters if letter.islower() and letter not in taken)


def plain_symbol(legend: Legend, usual: str) -> str:
    """The key of exactly the tile that `usual`, one of `. # S G`, has as standard."""
    return next(symbol for symbol in (usual, *legend) if legend[symbol] == STANDARD_TILES[usual])


def role_symbol(legend: Legend, usual: str) -> str:
    """`usual` while its tile is still floor, a wall, a start or a goal; otherwise the key of a plain one."""
    if (tile := legend[usual]) is STANDARD_TILES.get(usual):
        return usual
    has_role = {".": replace(tile, reward=None) == Tile(), "#": tile.blocks, "S": tile.start, "G": tile.goal}
    return usual if has_role.get(usual, True) else plain_symbol(legend, usual)


def spellings(legend: Legend) -> dict[str, str]:
    """Each character that a map may hold, and the key of `legend` that it stands for."""
    synonyms = {typed: role_symbol(legend, usual) for typed, usual in _SYNONYMS.items()}
    exact = synonyms | {symbol: symbol for symbol in legend}
    other_case = {typed.swapcase(): symbol for typed, symbol in exact.items() if len(typed.swapcase()) == 1}
    return other_case | exact
