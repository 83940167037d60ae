"""From rows of cells to a full rectangle of known characters."""

import re
from collections import Counter

import numpy as np

from gridmdp_envs.grid.cells import EMPTY, Row, floor_count
from gridmdp_envs.grid.checks import check_cell_count
from gridmdp_envs.grid.grid import Symbols, symbols_of
from gridmdp_envs.grid.tiles import Legend, plain_symbol, spellings
from gridmdp_envs.model.arrays import Bools


def rectangle(rows: list[Row], legend: Legend) -> Symbols:
    """The key in `legend` of each cell. Empty cells are floor, unless the map spells out its floor."""
    known = spellings(legend)
    blank = "" if EMPTY in legend else EMPTY
    filled = [index for index, row in enumerate(rows) if row.text.strip(blank)]
    if not filled:
        raise ValueError("the map is empty")
    advice = f"The map characters are {' '.join(legend)}, and tiles= adds more. Delete any title or note"
    refuse_unknown(rows, "".join(known) + EMPTY, advice)

    body = rows[filled[0] : filled[-1] + 1]
    left = min(len(rows[index].text) - len(rows[index].text.lstrip(blank)) for index in filled)
    ends = [len(rows[index].text.rstrip(blank)) for index in filled]
    right = max(ends)
    if not blank or _spells_floor(body, left, right, legend):
        body = [row for row in body if row.text.strip(blank) or len(row.text) == right]
        if blank:
            _refuse_empty_cells(body, left)
        refuse_ragged([Row(line, text.rstrip(blank)) for line, text in body], _commonest(ends))
    else:
        _refuse_lost_rows(body)
        refuse_ragged([Row(line, text[:right]) for line, text in body], right)
        _refuse_open_margins(rows, body, left, right, legend)
    check_cell_count(len(body), right - left)
    respell = str.maketrans({EMPTY: plain_symbol(legend, ".")} | known)
    return symbols_of([text[left:right].translate(respell) for _, text in body])


def refuse_ragged(rows: list[Row], width: int) -> None:
    """Refuse the first row that is not `width` cells long."""
    for row in rows:
        if len(row.text) != width:
            raise row.fault(
                min(len(row.text), width),
                f"the map is ragged: this row has {len(row.text)} cells, where {width} are expected",
            )


def refuse_unknown(rows: list[Row], known: str, advice: str) -> None:
    """Refuse the first character that is not in `known`."""
    unknown = re.compile(f"[^{re.escape(known)}]")
    for row in rows:
        if found := unknown.search(row.text):
            raise row.fault(found.start(), f"unknown character {found[0]!r}. {advice}")


def _spells_floor(rows: list[Row], left: int, right: int, legend: Legend) -> bool:
    """Whether floor has a character. A few dots among many blanks only mark a spreadsheet's corners."""
    spelled = floor_count(rows, legend)
    blanks = sum(row.text.count(EMPTY, left, right) for row in rows)
    return spelled > 0 and blanks <= 2 * spelled


def _commonest(widths: list[int]) -> int:
    return Counter(widths).most_common(1)[0][0]


def _refuse_empty_cells(rows: list[Row], left: int) -> None:
    for row in rows:
        if (index := (row.text.rstrip(EMPTY) or row.text).find(EMPTY, left)) >= 0:
            raise row.fault(
                index,
                "this cell is blank, on a map that spells out its floor. Fill it in or delete it,"
                " or make blanks floor with tiles={' ': Tile()}",
            )


def _refuse_lost_rows(rows: list[Row]) -> None:
    """Where blanks are floor, an empty line may be a row of it that an editor has trimmed."""
    for row in rows:
        if not row.text:
            raise row.fault(
                0, "this empty line could be a row of floor. Write floor as '.', or delete the line"
            )


def _refuse_open_margins(rows: list[Row], body: list[Row], left: int, right: int, legend: Legend) -> None:
    """Blank cells around a map whose floor is blank may belong to it, unless walls shut them out."""
    top, bottom = body[0], body[-1]
    full = [row for row in rows if len(row.text) >= right]
    margins = (
        (np.s_[0], [(row, 0) for row in full if row.line < top.line]),
        (np.s_[-1], [(row, 0) for row in full if row.line > bottom.line]),
        (np.s_[:, 0], [(top, 0)] if left else []),
        (np.s_[:, -1], [(top, right)] if all(len(row.text) > right for row in body) else []),
    )
    if not any(outside for _, outside in margins):
        return
    check_cell_count(len(body), right - left)
    playable = _playable(symbols_of([text[left:right] for _, text in body]), legend)
    for edge, outside in margins:
        if outside and playable[edge].any():
            row, index = outside[0]
            raise row.fault(
                index,
                "the blank cells here could be floor or a margin. If they are floor, type '.' in the map's"
                " top left and bottom right cells; if not, delete them",
            )


def _playable(cells: Symbols, legend: Legend) -> Bools:
    """The cells that no wall parts from a start, goal or other mark; with no marks, all but the walls."""
    from scipy.ndimage import label  # slow to import, and few maps need it

    walls = [typed for typed, symbol in spellings(legend).items() if legend[symbol].blocks]
    is_open = ~np.isin(cells, walls)
    rooms, marked = label(is_open)[0], is_open & (cells != EMPTY)
    return np.isin(rooms, rooms[marked]) if marked.any() else is_open
