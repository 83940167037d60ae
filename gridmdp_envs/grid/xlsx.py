"""What the cells of a workbook hold, read within limits."""

import colorsys
import io
import re
import warnings
import zipfile
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.writer.theme import theme_xml
from openpyxl.xml.functions import fromstring

from gridmdp_envs.files import expecting
from gridmdp_envs.grid.checks import Cell

WHITE = "#FFFFFF"
MAX_SHEET_CELLS = 1_000_000
OVER_THE_LIMIT = "the workbook is over the limit of 1 million cells, 200,000 formats and texts, or 64 MiB"
_MAX_BYTES, _MAX_SHEET_TAGS, _MAX_OTHER_TAGS = 64 * 2**20, 3 * MAX_SHEET_CELLS, 200_000
_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{n}" for n in range(1, 7)), "hlink", "folHlink")
_SYSTEM_BACKGROUND = 65
_RULES_FOR_BLANKS = ("expression", "containsBlanks", "notContainsBlanks", "notContainsText")
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


class Content(NamedTuple):
    """A cell's text, its fill as `#RRGGBB` or empty, and its top, left, bottom and right borders."""

    text: str = ""
    fill: str = ""
    lines: tuple[str | None, ...] = (None,) * 4


class Worksheet(NamedTuple):
    """The cells that a sheet stores, by row and column from 1, and the fills of whole rows and columns."""

    cells: dict[Cell, Content]
    row_fills: dict[int, str]
    column_fills: list[tuple[range, str]]
    has_colour_rules: bool


def read_sheet(path: Path, name: str | None) -> Worksheet:
    """The sheet called `name`, or else the only visible one with anything on it."""
    with path.open("rb") as file, warnings.catch_warnings(), expecting("an .xlsx workbook"):
        warnings.filterwarnings("ignore", module="openpyxl")  # about what would be lost on saving
        # The usual mode makes an object of every cell in a merged range, however large.
        book = openpyxl.load_workbook(_unpacked(file), read_only=True, keep_links=False)
        if name is not None and name not in book.sheetnames:
            raise ValueError(f"there is no sheet {name!r}; it has {', '.join(map(repr, book.sheetnames))}")
        found = {}
        for sheet in book.worksheets:
            if sheet.title == name or (name is None and sheet.sheet_state == "visible"):
                read = _worksheet(book, sheet)
                if any(cell.text or cell.fill for cell in read.cells.values()):
                    found[sheet.title] = read
    if len(found) > 1:
        raise ValueError(f"choose one of the sheets {', '.join(map(repr, found))} with sheet= (--sheet)")
    if not found:
        raise ValueError("the map is empty")
    return found.popitem()[1]


def _unpacked(file: io.BufferedReader) -> io.BytesIO:
    """A copy of the archive, whose size is known before any of it is parsed."""
    copy, tags, cells = io.BytesIO(), {True: 0, False: 0}, 0
    with zipfile.ZipFile(file) as packed, zipfile.ZipFile(copy, "w") as plain:
        parts = [part for part in packed.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > _MAX_BYTES:
            raise ValueError(OVER_THE_LIMIT)
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is not compressed as workbooks are")
            xml = packed.open(part).read(part.file_size)  # a plain `read` inflates past the declared size
            tags["worksheets/" in part.filename] += xml.count(b"<") - xml.count(b"</")
            cells += xml.count(b"<c ") + xml.count(b"<c>") + xml.count(b"<c/")
            too_many = (
                tags[True] > _MAX_SHEET_TAGS or tags[False] > _MAX_OTHER_TAGS or cells > MAX_SHEET_CELLS
            )
            if too_many or b"<!ENTITY" in xml.replace(b"\0", b""):
                raise ValueError(OVER_THE_LIMIT)
            plain.writestr(part.filename, xml)
    return copy


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's public rows leave out merged ranges, and fill every gap between the stored cells."""

    no_results: tuple[int | None, ...] = (None,)

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        is_missing = cell["value"] in self.no_results and element.get("t") != "str"
        if is_missing and element.find(FORMULA_TAG) is not None:
            raise ValueError(f"cell {element.get('r')}: this formula has no result. Recalculate and save it")
        return cell


def _worksheet(book: Any, sheet: Any) -> Worksheet:
    colour_of = _colours(book)

    @cache
    def content(text: str, style: int) -> Content:
        ids = book._cell_styles[style]
        sides = (getattr(book._borders[ids.borderId], side) for side in ("top", "left", "bottom", "right"))
        return Content(text, colour_of(book._fills[ids.fillId]), tuple(side and side.style for side in sides))

    parser = _Parser(sheet._get_source(), sheet._shared_strings, True, date_formats=book._date_formats)
    # XlsxWriter stores 0 for each formula and sets this flag, which `book.calculation` has on by default.
    parts = (part for part in book._archive.namelist() if part.endswith("workbook.xml"))
    if any(_NOT_CALCULATED.search(book._archive.read(part)) for part in parts):
        parser.no_results = (None, 0)
    cells = {
        (cell["row"], cell["column"]): content(_text(cell["value"]), cell["style_id"] or 0)
        for _, row in parser.parse()
        for cell in row
    }
    room = MAX_SHEET_CELLS
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        first = cells.get((merged.min_row, merged.min_col), Content())
        if (room := room - merged.size["rows"] * merged.size["columns"]) < 0:
            raise ValueError(OVER_THE_LIMIT)
        span = product(range(merged.min_row, merged.max_row + 1), range(merged.min_col, merged.max_col + 1))
        cells |= dict.fromkeys(span, first)
    rows, columns = parser.row_dimensions.items(), parser.column_dimensions.values()
    return Worksheet(
        cells,
        {int(row): content("", int(its["s"])).fill for row, its in rows if "s" in its},
        [
            (range(int(c["min"]), int(c["max"]) + 1), content("", int(c.get("style", 0))).fill)
            for c in columns
        ],
        any(
            rule.type in _RULES_FOR_BLANKS or '""' in rule.formula
            for formats in parser.formatting
            for rule in formats.rules
        ),
    )


def _text(value: object) -> str:
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return "" if value is None else str(value).strip()


def _colours(book: Any) -> Callable[[Any], str]:
    """From a fill to the colour that it shows. Of a pattern or gradient, that is the first besides white."""
    scheme = fromstring(book.loaded_theme or theme_xml).find(".//{*}clrScheme")

    def shown(colour: Any) -> str:
        code = "000000"  # the automatic colour
        if colour.type == "rgb":
            code = colour.rgb
        elif colour.type == "theme":
            named = scheme.find(f"{{*}}{_THEME_ORDER[colour.theme]}")[0]
            code = named.get("lastClr", named.get("val"))
        elif colour.type == "indexed" and colour.indexed < len(book._colors):
            code = book._colors[colour.indexed]
        elif colour.type == "indexed" and colour.indexed == _SYSTEM_BACKGROUND:
            code = WHITE
        hue, light, saturation = colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(code[-6:])))
        light += colour.tint * (1 - light if colour.tint > 0 else light)
        parts = colorsys.hls_to_rgb(hue, light, saturation)
        return "#" + bytes(round(255 * part) for part in parts).hex().upper()

    def of_fill(fill: Any) -> str:
        if fill is None or fill.fill_type is None:
            return ""
        if fill.tagname == "gradientFill":
            colours = [stop.color for stop in fill.stop]
        else:
            colours = [fill.fgColor] if fill.fill_type == "solid" else [fill.fgColor, fill.bgColor]
        return next((code for code in map(shown, colours) if code != WHITE), WHITE)

    return of_fill
