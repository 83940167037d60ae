"""From rows of cells to a full rectangle of known characters."""

import re
from collections import Counter
from collections.abc import Mapping, Sized

import numpy as np

from gridmdp_envs.grid.cells import EMPTY, Lines, floor_count
from gridmdp_envs.grid.checks import check_cell_count
from gridmdp_envs.grid.grid import Grid, Symbols, symbols_of
from gridmdp_envs.grid.tiles import Legend, plain_symbol, spellings
from gridmdp_envs.model.arrays import Bools
from gridmdp_envs.sheets import fault

_MISSED = (
    "this cell is blank, on a map that spells out its floor. Fill it in or delete it, or make blanks floor"
    " with tiles={' ': Tile()} (--tile ' :')"
)
_TRIMMED = "this empty line could be a row of floor. Write floor as {!r}, or delete the line"
_MARGIN = (
    "the blank cells here could be floor or a margin. If they are floor, type {!r} in the map's top left and"
    " bottom right cells; if not, delete them"
)


def rectangle(rows: Lines, legend: Legend) -> Grid:
    """The map that `rows` draw. Empty cells are floor, unless the map spells out its floor."""
    known, blank, floor = spellings(legend), "" if EMPTY in legend else EMPTY, plain_symbol(legend, ".")
    filled = {line: trimmed for line, text in rows.items() if (trimmed := text.rstrip(blank))}
    if not filled:
        raise ValueError("the map is empty")
    refuse_unknown(rows, "".join(known) + EMPTY, advice_on(legend))
    top, bottom, right = min(filled), max(filled), max(map(len, filled.values()))
    left = min(len(text) - len(text.lstrip(blank)) for text in filled.values())
    body = {line: text for line, text in rows.items() if top <= line <= bottom}
    # A few dots among many blanks only mark the corners of a spreadsheet.
    spelled, blanks = floor_count(body, legend), sum(text.count(EMPTY, left, right) for text in body.values())
    blanks_are_floor = blank and (not spelled or blanks > 2 * spelled)
    if blanks_are_floor:
        if "" in body.values():
            raise fault(min(line for line in body if not body[line]), 0, _TRIMMED.format(floor))
        refuse_ragged({line: text[:right] for line, text in body.items()}, right)
    else:
        body = {n: filled.get(n, text) for n, text in body.items() if n in filled or len(text) == right}
        for line, text in body.items():
            if blank and EMPTY in text[left:]:
                raise fault(line, text.index(EMPTY, left), _MISSED)
        refuse_ragged(body, Counter(map(len, filled.values())).most_common(1)[0][0])
    check_cell_count(len(body), right - left)
    if blanks_are_floor:
        _refuse_open_margins(rows, body, left, right, legend)
    respell = str.maketrans({EMPTY: floor} | known)
    return Grid(symbols_of([text[left:right].translate(respell) for text in body.values()]), legend)


def advice_on(legend: Legend) -> str:
    """What to do about an unknown character."""
    return f"The map characters are {' '.join(legend)}; tiles= (--tile) adds more. Delete any title or note"


def refuse_ragged(rows: Mapping[int, Sized], width: int) -> None:
    """Refuse the first row that is not `width` cells long."""
    for line, text in rows.items():
        if len(text) != width:
            problem = f"the map is ragged: this row has {len(text)} cells, where {width} are expected"
            raise fault(line, min(len(text), width), problem)


def refuse_unknown(rows: Lines, known: str, advice: str) -> None:
    """Refuse the first character that is not in `known`."""
    unknown = re.compile(f"[^{re.escape(known)}]")
    for line, text in rows.items():
        if found := unknown.search(text):
            raise fault(line, found.start(), f"unknown character {found[0]!r}. {advice}")


def _refuse_open_margins(rows: Lines, body: Lines, left: int, right: int, legend: Legend) -> None:
    """Blank cells around a map whose floor is blank may belong to it, unless walls shut them out."""
    top, full = min(body), [line for line, text in rows.items() if len(text) >= right]
    margins = (  # whether there is one, the map's edge beside it, and its line and column
        (full[0] < top, np.s_[0], full[0], 0),
        (full[-1] > max(body), np.s_[-1], full[-1], 0),
        (left > 0, np.s_[:, 0], top, 0),
        (min(map(len, body.values())) > right, np.s_[:, -1], top, right),
    )
    if not any(exists for exists, *_ in margins):
        return
    inside = playable(symbols_of([text[left:right] for text in body.values()]), legend)
    for exists, edge, line, index in margins:
        if exists and inside[edge].any():
            raise fault(line, index, _MARGIN.format(plain_symbol(legend, ".")))


def playable(cells: Symbols, legend: Legend) -> Bools:
    """The cells in the same rooms as any that is neither blank nor a wall; without such, all but walls."""
    from scipy.ndimage import label  # slow to import, and few maps need it

    is_open = ~np.isin(cells, [typed for typed, symbol in spellings(legend).items() if legend[symbol].blocks])
    rooms, marked = label(is_open)[0], is_open & (cells != EMPTY)
    return np.isin(rooms, rooms[marked]) if marked.any() else is_open
