"""From lines of text to rows of cells, however the cells are separated."""

import re
import reprlib
from collections.abc import Sequence
from typing import NamedTuple

from gridmdp_envs.grid.tiles import Legend, Tile, role_symbol, spellings

EMPTY = " "
_SEPARATORS = ",;\t"
_SPACED = re.compile(r"\S( +\S)*+")


class Row(NamedTuple):
    """A line's number in the user's text, and its characters."""

    line: int
    text: str

    def fault(self, index: int, problem: str) -> ValueError:
        """An error that points to the cell at `index`."""
        return ValueError(f"line {self.line}, column {index + 1}: {problem}")


def split_cells(lines: list[Row], legend: Legend) -> list[Row]:
    """Rows with one character a cell, and `EMPTY` where a cell was left blank.

    A character that the legend gives a meaning is a cell, never a separator or a quote.
    """
    separators = "".join(mark for mark in _SEPARATORS if mark not in legend)
    padding = separators if EMPTY in legend else separators + " "
    quote = "" if '"' in legend else '"'
    lines = [Row(line, text.replace(quote, "").replace("\xa0", " ")) for line, text in lines]
    lines = _without_title(lines, padding, legend)
    contents = [content for _, text in lines if (content := text.strip(padding))]
    # Separators around rows like `S..G` are padding; around single cells they stand between columns.
    telling = contents if any(len(content) > 1 for content in contents) else [text for _, text in lines]
    separator = next((mark for mark in separators if any(mark in text for text in telling)), None)
    if separator is not None:
        filled = (row for row in lines if separator in row.text or row.text.strip())
        return [joined_row(line, [cell.strip() for cell in text.split(separator)]) for line, text in filled]
    lines = [Row(line, text.strip(separators)) for line, text in lines]
    if EMPTY not in legend and _blanks_separate(lines, legend):
        return [joined_row(line, text.split()) for line, text in lines]
    return lines


def joined_row(line: int, cells: Sequence[str]) -> Row:
    """The row of `cells`, each of which is one character or empty."""
    row = Row(line, "".join([cell or EMPTY for cell in cells]))
    if len(row.text) != len(cells):
        index = next(index for index, cell in enumerate(cells) if len(cell) > 1)
        raise row.fault(
            index,
            f"a cell is one character, not {reprlib.repr(cells[index])}. Use one kind of separator"
            " throughout, and delete any title, heading or note",
        )
    return row


def floor_count(rows: list[Row], legend: Legend) -> int:
    """How many characters of `rows` stand for floor."""
    text = "".join(row.text for row in rows)
    tiles = Tile(), legend[role_symbol(legend, ".")]
    floors = (typed for typed, symbol in spellings(legend).items() if legend[symbol] in tiles)
    return sum(map(text.count, floors))


def _without_title(lines: list[Row], padding: str, legend: Legend) -> list[Row]:
    """Drop opening lines that are plainly prose. What might be a mistyped row is kept, to be refused."""
    known, unpadded = spellings(legend), str.maketrans("", "", padding)
    last = next((text for _, text in reversed(lines) if text.strip(padding)), "")
    first = 0
    for index, (_, text) in enumerate(lines):
        if characters := text.translate(unpadded):
            unknown = [character for character in characters[:200] if character not in known]
            is_prose = (
                re.search(r"[^\W\d_][a-z]{2}", text)
                and len(set(unknown)) > 2
                and 2 * len(unknown) > len(characters[:200])
                and len(characters) != len(last.translate(unpadded))
            )
            if not (is_prose or characters == "sep=") or text is last:
                break
            first = index + 1
    return lines[first:]


def _blanks_separate(lines: list[Row], legend: Legend) -> bool:
    """Whether blanks stand between the cells, rather than for floor."""
    rows = [Row(line, text.strip()) for line, text in lines if text.strip()]
    spaced = [row for row in rows if _SPACED.fullmatch(row.text)]
    with_blanks = [row for row in spaced if " " in row.text]
    if not with_blanks:
        return False
    if not floor_count(rows, legend):
        if len(spaced) < len(rows):
            return False
        # As floor, blanks that take up every second column of every row would make no sense.
        patterns = {re.sub(r"\S", ".", text) for _, text in lines if text}
        if len(rows) > 1 and len(patterns) == 1 and re.fullmatch(r" *\.( \.){2,} *", patterns.pop()):
            return True
        raise with_blanks[0].fault(
            1, "blanks here could be floor or separators. Write floor as '.', or separate cells with commas"
        )
    if 2 * len(with_blanks) < len(rows):
        return False
    wide_gap = next((row for row in with_blanks if "   " in row.text), None)
    if wide_gap is not None and len({re.sub(r"\S", ".", row.text) for row in rows}) > 1:
        raise wide_gap.fault(
            len(wide_gap.text.partition("   ")[0].split()),
            "the columns do not line up, so a cell may be missing here. Write floor as '.'",
        )
    return True
