"""Maps in images, workbooks and NumPy files."""

import re
import struct
import zipfile
import zlib

import gymnasium as gym
import numpy as np
import openpyxl
import pytest
from openpyxl.formatting.rule import FormulaRule, Rule
from openpyxl.styles import Border, Color, GradientFill, PatternFill, Side
from PIL import Image

from gridmdp_envs import Tile, to_text
from planners.app.cli import main

ROOM = "S.#.\n.##.\n...G\n"
WALLS = np.array([[cell == "#" for cell in row] for row in ROOM.split()])
ENDS = {"start": (0, 0), "goal": (2, 3)}
BLACK, RED, WHITE = (PatternFill("solid", fgColor=code) for code in ("000000", "FFFF0000", Color(theme=0)))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, **keywords):
    return to_text(gym.make("GridMDP-v0", layout_file=path, **keywords))


def picture(wall, floor, dtype=np.uint8):
    return Image.fromarray(np.array([floor, wall], dtype)[WALLS.astype(int)])


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("grey.PNG", picture(127, 128), {}),
        ("bits.png", picture(False, True, bool), {}),
        ("colour.png", picture((0, 0, 160), (255, 255, 0)), {}),
        ("palette.png", picture((9, 9, 9), (250, 250, 250)).quantize(2), {}),
        ("alpha.png", picture((0, 0, 0, 255), (0, 0, 0, 0)), {}),
        ("keyed.png", picture(9, 0), {"transparency": 0}),
        ("deep.png", picture(9000, 60000, np.uint16), {}),
        ("deep.pgm", picture(9000, 60000, np.int32), {}),
        ("plan.pgm", picture(0, 254), {}),
        ("photo.jpg", picture(0, 255).convert("CMYK"), {}),
    ],
)
def test_dark_is_a_wall(name, image, options):
    image.save(name, **options)
    assert read(name, **ENDS) == ROOM


def test_a_picture_is_read_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    picture(0, 255).rotate(90, expand=True).save("turned.jpg", exif=exif)
    (tmp_path / "typed.pgm").write_text("P2\n# plan\n4 3\n1\n1 1 0 1\n1 0 0 1\n1 1 1 1\n")
    assert read("turned.jpg", **ENDS) == read("typed.pgm", **ENDS) == ROOM


def test_colours_in_a_picture_can_be_tiles():
    image = picture((200, 200, 200), (255, 255, 255))
    image.save("pale.png")
    with pytest.raises(ValueError, match="no pixel is darker"):
        read("pale.png", **ENDS)
    tiles = {"#c8c8c8": Tile(blocks=True), "FF0000": Tile(start=True)}
    with pytest.raises(ValueError, match="no pixel has the colour #FF0000"):
        read("pale.png", tiles=tiles)
    image.putpixel((0, 0), (255, 0, 0))
    image.save("pale.png")
    assert read("pale.png", tiles=tiles, goal=(2, 3)) == ROOM


def test_the_transparent_level_of_a_png_in_two_bits_is_floor(tmp_path):
    header, pixels = struct.pack(">IIBBBBB", 4, 1, 2, 0, 0, 0, 0), zlib.compress(bytes([0, 0b11010011]))
    chunks = b"IHDR" + header, b"tRNS\0\1", b"IDAT" + pixels, b"IEND"
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    (tmp_path / "grey.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    assert read("grey.png", start=(0, 0)) == "S.#.\n"


def test_blurred_colours_and_several_frames_are_refused():
    picture(0, 255).save("plan.jpg")
    with pytest.raises(ValueError, match="JPEG does not keep colours"):
        read("plan.jpg", tiles={"#000000": Tile(blocks=True)}, **ENDS)
    picture(0, 255).save("plan.gif", save_all=True, append_images=[picture(255, 0)])
    with pytest.raises(ValueError, match="animated"):
        read("plan.gif", **ENDS)


@pytest.mark.parametrize("side", [4000, 10_000, 100_000])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, side):
    picture(0, 255).save("huge.png")
    png = (tmp_path / "huge.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(ValueError, match="limit of 10 million"):
        read("huge.png")


def drawn(text=ROOM, fills=None, top=1, left=1):
    """A workbook with `fills` in place of their characters, and empty floor."""
    book, fills = openpyxl.Workbook(), {"#": BLACK} if fills is None else fills
    for row, line in enumerate(text.split(), top):
        for column, sign in enumerate(line, left):
            if sign in fills:
                book.active.cell(row, column).fill = fills[sign]
            elif sign != ".":
                book.active.cell(row, column, int(sign) if sign.isdigit() else sign)
    return book


def opened(book, **keywords):
    book.save("plan.xlsx")
    return read("plan.xlsx", **keywords)


@pytest.mark.parametrize(
    "fills",
    [
        {},
        {"#": RED, ".": WHITE},
        {"#": PatternFill("darkUp")},
        {"#": GradientFill(stop=("FFFFFF", "000080"))},
    ],
)
@pytest.mark.parametrize("corner", [(1, 1), (4, 3)])
def test_walls_are_typed_or_filled(fills, corner):
    assert opened(drawn(ROOM, fills, *corner)) == ROOM


def test_several_colours_are_listed_and_then_named():
    fills = {
        "#": PatternFill("solid", fgColor=Color(theme=0, tint=-0.249977111117893)),
        "a": PatternFill("solid", fgColor=Color(indexed=10)),
        "b": PatternFill("solid", fgColor=Color(theme=4, tint=0.3999755851924192)),
    }
    book = drawn("S#a.\n.b.G", fills)
    book.active["A1"].fill = BLACK
    with pytest.raises(ValueError, match=r"#BFBFBF \(cell B1\), #FF0000 \(cell C1\), #95B3D7 \(cell B2\)\."):
        opened(book)
    tiles = {"#BFBFBF": Tile(blocks=True), "#FF0000": Tile(reward=-7), "#95B3D7": Tile()}
    env = gym.make("GridMDP-v0", layout_file="plan.xlsx", tiles=tiles, slip=0)
    assert env.unwrapped.P[0][3] == [(1, 0, 0, False)]
    assert env.unwrapped.P[5][3] == [(1, 6, 0, False)]
    assert env.unwrapped.P[6][0] == [(1, 2, -7, False)]


def test_the_colour_of_typed_floor_is_not_lost():
    book = drawn("S~.\n..G", {"~": RED})
    book.active["B1"] = "."
    with pytest.raises(ValueError, match="say what these colours mean: #FF0000"):
        opened(book)
    tiles = {"#FF0000": Tile(pit=True)}
    assert opened(book, tiles=tiles) == "SP.\n..G\n"
    with pytest.raises(ValueError, match="has the colour #0000FF"):
        opened(book, tiles=tiles | {"#0000FF": Tile(reward=-5)})


def test_a_stored_zero_is_no_result_in_a_workbook_that_was_never_calculated():
    book = drawn("0010\n0110\n0000")
    book.active["B1"] = "=A1"

    def saved_with_zero():
        book.save("bare.xlsx")
        with zipfile.ZipFile("bare.xlsx") as bare, zipfile.ZipFile("plan.xlsx", "w") as plan:
            for part in bare.namelist():
                plan.writestr(part, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>0</v>", bare.read(part)))
        return read("plan.xlsx", **ENDS)

    with pytest.raises(ValueError, match="cell B1: this formula has no result"):
        saved_with_zero()
    book.calculation.fullCalcOnLoad = None
    assert saved_with_zero() == ROOM


def test_merged_cells_whole_rows_a_title_and_numbers():
    book = drawn("S#..\n....\n....\n...5", top=3)
    book.active.merge_cells("B3:C4")
    book.active.row_dimensions[5].fill = BLACK
    book.active["A1"] = "Ground floor"
    assert opened(book) == "S,#,#,.\n.,#,#,.\n#,#,#,#\n.,.,.,+5.0\n"
    assert opened(drawn("0010\n0110\n0000", top=2), **ENDS) == ROOM


def test_where_a_map_ends():
    with pytest.raises(ValueError, match="before B2 could be floor or a margin"):
        opened(drawn("....\n.#..\n..#."), start=(0, 1))
    assert opened(drawn("....\n.S#.\n..G.", {"#": BLACK, ".": WHITE})) == "....\n.S#.\n..G.\n"
    walled = drawn("####\n#SG#\n####", top=2)
    walled.active["Z99"].fill = WHITE
    assert opened(walled) == "####\n#SG#\n####\n"


def test_one_of_several_sheets():
    book = drawn()
    book.create_sheet("Empty", 0)
    assert opened(book) == ROOM
    book.create_sheet("Upstairs").append(["G", "S"])
    with pytest.raises(ValueError, match="'Sheet', 'Upstairs' with sheet="):
        opened(book)
    assert opened(book, sheet="Upstairs") == "GS\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.cell(4, 4, "?"), "cell D4: unknown character"),
        (lambda sheet: sheet.cell(4, 4, "=A1"), "cell D4: this formula"),
        (lambda sheet: setattr(sheet.cell(4, 4, "."), "fill", RED) or sheet.cell(3, 4, "."), "#FF0000"),
        (lambda sheet: setattr(sheet["C3"], "border", Border(right=Side("thick"))), "borders"),
        (lambda sheet: sheet.conditional_formatting.add("C4", FormulaRule(["1"], fill=RED)), "conditional"),
        (lambda sheet: sheet.conditional_formatting.add("C4", Rule("containsBlanks")), "conditional"),
        (lambda sheet: sheet.cell(1_000_000, 16_000, "#"), "limit.*WQJ1000000"),
        (lambda sheet: sheet.merged_cells.add("F9:XFD1048576"), "limit"),
    ],
)
def test_what_would_be_misread_is_refused(change, message):
    book = drawn("S..\n..G", top=3, left=3)
    change(book.active)
    with pytest.raises(ValueError, match=message):
        opened(book)


@pytest.mark.parametrize(("part", "count"), [(b" ", 2**26 + 1), (b"<c/>", 10**6 + 1), (b"<!ENTITY", 1)])
def test_a_workbook_that_unpacks_to_too_much_is_refused(part, count):
    with zipfile.ZipFile("plan.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", part * count)
    with pytest.raises(ValueError, match="over the limit"):
        read("plan.xlsx")


@pytest.mark.parametrize("name", ["plan.xlsx", "plan.png", "plan.npy", "plan.ods"])
def test_a_file_that_is_not_what_it_says_is_named(tmp_path, name):
    (tmp_path / name).write_text(ROOM)
    with pytest.raises(ValueError, match=name):
        read(name)


def test_the_command_takes_them_all(tmp_path, capsys):
    np.save("plan.npy", WALLS)
    picture(0, 255).save("plan.png")
    drawn(fills={"#": RED}).save("plan.xlsx")
    (tmp_path / "costs.csv").write_text("-1,-1,-1,-1\n-1,-1,-1,-1\n-1,-30,-1,-1\n")
    rules = "--start 0,0 --goal 2,3 --slip 0 --gamma 1 --cell-rewards costs.csv --wind 0,0,0,-1 --json"
    for plan in ("plan.npy", "plan.png", "plan.xlsx --sheet Sheet --tile #ff0000:blocks=true"):
        assert main(f"solve {plan} {rules}".split()) == 0
        assert "-32.0" in capsys.readouterr().out
