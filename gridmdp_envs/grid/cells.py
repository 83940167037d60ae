"""From lines of text to rows with one character a cell, however the cells are separated."""

import re
import string
from collections.abc import Callable, Sequence

from gridmdp_envs.grid.tiles import STANDARD_TILES, Legend, role_symbol, spellings
from gridmdp_envs.sheets import fault, read_rows

EMPTY = " "
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_DIGIT = re.compile("[0-9]")
_LONE_NUMBER = re.compile(rf"(?<!\S){NUMBER.pattern}(?!\S)")
# These two stand between quotes, semicolons or tabs.
_THOUSANDS = re.compile(r'(?<![^";\t]) ?[-+\N{MINUS SIGN}]?[1-9][0-9]{0,2}[.,][0-9]{3}(?![^";\t])')
_DECIMAL_COMMA = re.compile(r'(?<![^";\t]) ?([-+\N{MINUS SIGN}]?[0-9]++),([0-9]++)(?![^";\t])')
_SEVERAL_CELLS = re.compile(r"[,;\t]|[0-9.#] +[-+0-9.#]")
_SPACED = re.compile(r"\S( +\S)*+")
_OUT_OF_LINE = "the columns do not line up, so a cell may be missing here. Write floor as '.'"
_TWO_MEANINGS = "blanks here could be floor or separators. Write floor as '.', or separate cells with commas"

Lines = dict[int, str]  # by their numbers in the user's text


def split_cells(lines: Lines, legend: Legend, joined: Callable[[int, Sequence[str]], str]) -> Lines:
    """Rows with `EMPTY` for a cell left blank. A character with a tile is never a separator or a quote."""
    marks, blank, quote = ("".join(c for c in signs if c not in legend) for signs in (",;\t", EMPTY, '"'))
    whole = "".join(lines.values())
    has_numbers = any(digit in whole for digit in string.digits) and not _DIGIT.search("".join(legend))
    if has_numbers:
        lines = _with_decimal_points(lines)
    lines = {line: text.replace(quote, "").replace("\xa0", " ") for line, text in lines.items()}
    contents = {line: content for line, text in lines.items() if (content := text.strip(marks + blank))}
    titles = _titles(contents, marks + blank, legend)
    if has_numbers and any(_DIGIT.search(text) for line, text in contents.items() if line not in titles):
        # A row of numbers with a word in one cell reads like prose too.
        titles = [line for line in titles if not _SEVERAL_CELLS.search(lines[line].rstrip(marks + blank))]
    for line in titles:
        del lines[line], contents[line]
    # Separators around rows like `S..G` are padding; around single cells they stand between columns.
    telling = (contents if any(len(content) > 1 for content in contents.values()) else lines).values()
    if separator := next((mark for mark in marks if any(mark in text for text in telling)), None):
        lines = {line: text for line, text in lines.items() if separator in text or text.strip()}
        rows = read_rows(lines.values(), separator, quote=None)
        return {line: joined(line, cells) for line, (_, cells) in zip(lines, rows, strict=True)}
    lines = {line: text.strip(marks) for line, text in lines.items()}
    narrow = {line: _LONE_NUMBER.sub("0", text) for line, text in lines.items()} if has_numbers else lines
    if blank and _blanks_separate(narrow, legend):
        return {line: joined(line, text.split()) for line, text in lines.items()}
    if has_numbers and not any(text.strip("01 ") for text in lines.values()):
        return {line: joined(line, text) for line, text in lines.items()}
    if has_numbers and _is_one_column(narrow, legend) and not "".join(lines.values()).isdigit():
        return {line: joined(line, text.split()) for line, text in lines.items()}
    return lines


def _is_one_column(lines: Lines, legend: Legend) -> bool:
    """Whether no line has two cells. Blanks at the end of one could be cells, unless floor is spelled out."""
    padding = EMPTY if EMPTY not in legend and floor_count(lines, legend) else ""
    return all(len(text.rstrip(padding)) < 2 for text in lines.values())


def _with_decimal_points(lines: Lines) -> Lines:
    """Numbers whose decimal mark is a comma, rewritten. A mark that may set off thousands is refused."""
    delimited = {line: text for line, text in lines.items() if any(mark in text for mark in '";\t')}
    commas = {line for line, text in delimited.items() if _DECIMAL_COMMA.search(text)}
    for line, text in lines.items():
        if (commas or ";" in text) and (found := _THOUSANDS.search(text)):
            problem = f"{found[0]!r} could be a fraction or thousands: drop the mark, or add a decimal"
            separator = next((mark for mark in ";\t" if mark in text), ",")
            raise fault(line, text.count(separator, 0, found.start()), problem)
    return lines | {line: _DECIMAL_COMMA.sub(r"\1.\2", lines[line]) for line in commas}


def floor_count(rows: Lines, legend: Legend) -> int:
    """How many characters of `rows` stand for floor."""
    text, floors = "".join(rows.values()), (STANDARD_TILES["."], legend[role_symbol(legend, ".")])
    return sum(text.count(typed) for typed, symbol in spellings(legend).items() if legend[symbol] in floors)


def _titles(lines: Lines, padding: str, legend: Legend) -> list[int]:
    """The opening lines that are plainly prose. What might be a mistyped row is kept, to be refused."""
    known, unpadded = spellings(legend), str.maketrans("", "", padding)
    for count, text in enumerate(lines.values()):
        signs, last = text.translate(unpadded), lines[max(lines)].translate(unpadded)
        unknown = [sign for sign in signs[:200] if sign not in known]
        has_words = re.search(r"[^\W\d_][a-z]{2}", text) and len(set(unknown)) > 2
        is_prose = has_words and 2 * len(unknown) > len(signs[:200]) and len(signs) != len(last)
        if not (is_prose or signs == "sep="):
            return list(lines)[:count]
    return []


def _blanks_separate(lines: Lines, legend: Legend) -> bool:
    """Whether blanks stand between the cells, rather than for floor."""
    rows = {line: text.strip() for line, text in lines.items() if text.strip()}
    spaced = [line for line, text in rows.items() if " " in text and _SPACED.fullmatch(text)]
    if not spaced:
        return False
    if floor_count(rows, legend):
        if 2 * len(spaced) < len(rows):
            return False
        gapped = next((line for line in spaced if "   " in rows[line]), None)
        if gapped and len({re.sub(r"\S", ".", text) for text in rows.values()}) > 1:
            raise fault(gapped, len(rows[gapped].partition("   ")[0].split()), _OUT_OF_LINE)
        return True
    if not all(map(_SPACED.fullmatch, rows.values())):
        return False
    # As floor, blanks that take up every second column of every row would make no sense.
    patterns = {re.sub(r"\S", ".", text) for text in lines.values() if text}
    if len(rows) > 1 and len(patterns) == 1 and re.fullmatch(r" *\.( \.){2,} *", patterns.pop()):
        return True
    raise fault(spaced[0], 1, _TWO_MEANINGS)
