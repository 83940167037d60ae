"""Maps that are drawn in a workbook, with typed characters and with fills."""

import re
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import TypeAlias

from openpyxl.utils import get_column_letter

from gridmdp_envs.grid.cells import EMPTY, Lines
from gridmdp_envs.grid.checks import Cell
from gridmdp_envs.grid.grid import Grid, symbols_of
from gridmdp_envs.grid.numbers import CellReader
from gridmdp_envs.grid.rectangle import playable
from gridmdp_envs.grid.tiles import Colours, Legend, Tile, plain_symbol, spellings
from gridmdp_envs.grid.xlsx import MAX_SHEET_CELLS, OVER_THE_LIMIT, WHITE, Content, Worksheet, read_sheet

Box: TypeAlias = tuple[range, range]  # rows and columns of the sheet

_LISTED_COLOURS = 20


def read_workbook(path: Path, name: str | None, legend: Legend, colours: Colours) -> Grid:
    """The map on a sheet: the rectangle around all that is typed or coloured."""
    sheet = _without_title(whole := read_sheet(path, name))
    marked = [cell for cell, its in sheet.cells.items() if its.text or its.fill not in ("", WHITE)]
    outlined = [cell for cell, its in sheet.cells.items() if its != Content()]
    box, reader, floor = _box(marked or outlined), CellReader(legend), plain_symbol(legend, ".")
    try:
        rows = _rows(sheet, box, reader, legend, colours)
        inside = playable(symbols_of(list(rows.values())), legend)
        if inside[[0, -1]].any() or inside[:, [0, -1]].any():  # no wall says where the map ends
            if _box(outlined) != box:
                box = _box(outlined)
                rows = _rows(sheet, box, reader, legend, colours)
            elif any(EMPTY in text for text in rows.values()):
                _refuse_open_margin(sheet, box, floor, has_title=sheet is not whole)
        # Where the floor is typed, an empty cell may be a slip of the hand, as it may in a text file.
        if EMPTY not in legend and not (box == _box(marked or outlined) and _spells_floor(sheet, floor)):
            rows = {line: text.replace(EMPTY, floor) for line, text in rows.items()}
        grid = reader.grid(rows)
    except ValueError as error:
        place = r"^line (\d+), column (\d+)"
        named = re.sub(place, lambda at: f"cell {_name(int(at[1]), box[1][0] + int(at[2]) - 1)}", str(error))
        raise ValueError(named) from None
    if not grid.per_cell(lambda tile: tile.blocks).any() and _may_hide_walls(sheet, box):
        raise ValueError(
            "no cell is a wall, and borders or conditional formats cannot be read as walls: fill the walls'"
            " cells with a colour or type # in them; or, if there are none, clear those formats"
        )
    return grid


def _name(row: int, column: int) -> str:
    return f"{get_column_letter(column)}{row}"


def _spells_floor(sheet: Worksheet, floor: str) -> bool:
    """Whether floor is typed in more cells than the corners."""
    return sum(its.text in (floor, "0") for its in sheet.cells.values()) > 4


def _box(cells: Collection[Cell]) -> Box:
    if not cells:
        raise ValueError("the map is empty")
    rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*cells, strict=True))
    if len(rows) * len(columns) > MAX_SHEET_CELLS:
        raise ValueError(f"{OVER_THE_LIMIT}: it is in use up to cell {_name(rows[-1], columns[-1])}")
    return rows, columns


def _without_title(sheet: Worksheet) -> Worksheet:
    """A title is a first row with one text of words, and an empty row under it."""
    used = {cell: its for cell, its in sheet.cells.items() if its.text or its.fill not in ("", WHITE)}
    top = min(used, default=(0, 0))[0]
    texts = {its.text for (row, _), its in used.items() if row == top} - {""}
    if len(texts) == 1 and re.search(r"[^\W\d_]{3}", min(texts)) and all(row != top + 1 for row, _ in used):
        return sheet._replace(cells={cell: its for cell, its in sheet.cells.items() if cell[0] > top})
    return sheet


def _rows(sheet: Worksheet, box: Box, reader: CellReader, legend: Legend, colours: Colours) -> Lines:
    """Each cell's character: what is typed in it, or else what its colour stands for."""
    by_column = {c: Content(fill=fill) for span, fill in sheet.column_fills for c in box[1] if c in span}
    by_row = {row: Content(fill=fill) for row, fill in sheet.row_fills.items()}
    cells = {
        (row, column): sheet.cells.get((row, column)) or by_row.get(row) or by_column.get(column, Content())
        for row, column in product(*box)
    }
    examples = {its[:2]: cell for cell, its in reversed(cells.items())}
    meanings = _meanings(examples, legend, colours)
    return {r: reader.joined(r, [meanings[cells[r, c][:2]] for c in box[1]]) for r in box[0]}


def _meanings(
    examples: dict[tuple[str, str], Cell], legend: Legend, colours: Colours
) -> dict[tuple[str, str], str]:
    """What each pair of a text and a fill stands for."""
    tiles = {typed: legend[symbol] for typed, symbol in spellings(legend).items()}
    floors = {text for text, _ in examples if tiles.get(text, Tile() if text == "0" else None) == Tile()}
    # A colour that sets some typed floor apart from the rest says more than the character does.
    shades = {
        fill or WHITE for text, fill in examples if text in floors or (not text and fill in ("", WHITE))
    }
    open_to_colour = {"", *(floors if len(shades) > 1 or shades & colours.keys() else ())}
    painted = [(text, fill) for text, fill in examples if text in open_to_colour and fill not in ("", WHITE)]
    found = {fill: examples[text, fill] for text, fill in painted}
    has_typed_walls = any(tiles[text].blocks for text, _ in examples if text in tiles)
    has_floor = floors or ("", "") in examples or ("", WHITE) in examples
    is_clear = len(found) == len(painted) == 1 and not painted[0][0] and (has_floor or not has_typed_walls)
    if is_clear and not colours:
        colours = dict.fromkeys(found, plain_symbol(legend, "#"))
    if missing := sorted(found.keys() - colours.keys(), key=found.__getitem__):
        listed = ", ".join(f"{fill} (cell {_name(*found[fill])})" for fill in missing[:_LISTED_COLOURS])
        raise ValueError(
            f"say what these colours mean: {listed}{', and more' * (len(missing) > _LISTED_COLOURS)}. For a"
            f" wall, pass tiles={{'{missing[0]}': Tile(blocks=True)}} (--tile '{missing[0]}:blocks=true');"
            " Tile() is floor"
        )
    if unused := colours.keys() - {WHITE, *found}:
        raise ValueError(f"tiles: no empty cell or floor has the colour {min(unused)}")
    return {
        (text, fill): colours.get(fill, text) if text in open_to_colour else text for text, fill in examples
    }


def _refuse_open_margin(sheet: Worksheet, box: Box, floor: str, has_title: bool) -> None:
    """Empty rows above a map with empty floor, or columns to its left, may belong to it."""
    (top, bottom), (left, right) = ((axis[0], axis[-1]) for axis in box)
    if top == left == 1:
        return
    for corners in (((top, left), (bottom, right)), ((bottom, left), (top, right))):
        ends = [sheet.cells.get(cell, Content()) for cell in corners]
        is_drawn = any(end.text == floor or end.fill == WHITE or any(end.lines) for end in ends)
        is_offset = (has_title or min(top, left) > 1) and any(end.text for end in ends)
        if (is_drawn or is_offset) and Content() not in ends:
            return
    raise ValueError(
        f"the empty cells before {_name(top, left)} could be floor or a margin. Draw a border around the map,"
        f" or type {floor!r} in its top left and bottom right cells"
    )


def _may_hide_walls(sheet: Worksheet, box: Box) -> bool:
    """Whether a formula colours cells, or some of the lines between the cells differ from others."""
    lines = {cell: sheet.cells.get(cell, Content()).lines for cell in product(*box)}
    between = {lines[r, c][0] or lines[r - 1, c][2] for r, c in product(box[0][1:], box[1])}
    between |= {lines[r, c][1] or lines[r, c - 1][3] for r, c in product(box[0], box[1][1:])}
    return sheet.has_colour_rules or len(between) > 1
