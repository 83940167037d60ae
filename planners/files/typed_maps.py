"""A policy typed like the map. Its walls and terminal cells are known by their place, not by their marks."""

from itertools import compress

from gridmdp_envs.sheets import NumberedRow, as_number, fault
from planners.files.vocabulary import Vocabulary, numbered_order

_WALL = "-"


def as_typed_map(lines: list[str], rows: list[NumberedRow], words: Vocabulary) -> list[NumberedRow] | None:
    """If the `rows` of `lines` end in the map, the same with a cell for each of its own, and plain marks.

    Raises if they are the map but for a row or a cell.
    """
    if words.grid is None or words.grid[1] == 1:
        return None
    height, width = words.grid
    surely_a_map = len(rows) < words.acting.sum()  # more may be a row for each state
    if len(rows) < height or not (surely_a_map or _are_titles(rows[:-height], words)):
        return None
    acting = [row.tolist() for row in words.acting.reshape(words.grid)]
    filled = [(number, line.rstrip("\r\n")) for number, line in enumerate(lines, 1) if line.strip()]
    readings = [
        rows,
        [(number, list(cells[0]) if len(cells) == 1 else cells) for number, cells in rows],
        [(number, list(line)) for number, line in filled],  # a wall may be a blank or a bar
    ]
    margins = range(1, min(len(rows[-1][1]) - width, 9) * surely_a_map + 1)  # such as an index column
    attempts = [*((reading, 0) for reading in readings), *((rows, margin) for margin in margins)]
    nearest: tuple[int, ValueError] | None = None
    for reading, margin in attempts:
        body = [(line, cells[margin:]) for line, cells in reading[-height:]]
        moves = {cell for cell in {cell for _, cells in body for cell in cells} if words.actions(cell)}
        misfits = [_misfit(row, at, moves, words) for at, row in enumerate(body)]
        if not any(misfits) and len(body) == height:
            _check_no_more_rows(reading, height, margin)
            titles = [row for row in rows if row[0] < body[0][0]]
            kept = [needs.copy() for needs in acting]
            for at, column in zip(*words.optional.reshape(words.grid).nonzero(), strict=True):
                kept[at][column] = body[at][1][column] in moves
            marked = [_marked(cells, needs) for (_, cells), needs in zip(body, kept, strict=True)]
            ends = zip(reading[-height:], marked, strict=True)
            return titles + [(line, cells[:margin] + rest) for (line, cells), rest in ends]
        fitting = sum(any(needs) and not misfit for needs, misfit in zip(acting, misfits, strict=False))
        if not margin and fitting > (nearest[0] if nearest else 0):
            nearest = fitting, next(filter(None, misfits))
    if nearest and surely_a_map:
        if len(rows) > height:
            check_nothing_follows(rows, words)
        raise nearest[1]
    return None


def check_nothing_follows(rows: list[NumberedRow], words: Vocabulary) -> None:
    """Refuse a last line of words, unlike the lines of data above it."""
    if len(rows) < 2 or any(map(words.is_data, filter(None, rows[-1][1]))):
        return
    line, cells = rows[-1]
    above = [others for _, others in rows[:-1] if any(map(words.is_data, filter(None, others)))]
    if above and not set(cells) <= {cell for others in above for cell in others}:
        text = " ".join(filter(None, cells))[:40]
        raise ValueError(f"line {line}: {text!r} is not data; a title or note can only stand above the table")


def _are_titles(rows: list[NumberedRow], words: Vocabulary) -> bool:
    cells = (cell for _, cells in rows for cell in cells if cell)
    return not any(words.is_data(cell) or cell.lower() in ("state", "row") for cell in cells)


def _misfit(row: NumberedRow, at: int, moves: set[str], words: Vocabulary) -> ValueError | None:
    """Why `row` is not row `at` of the map. `moves` are those of its cells that are actions."""
    (line, cells), acting = row, words.acting.reshape(words.grid or -1)[at]
    if len(cells) < len(acting) or any(cells[len(acting) :]):
        return ValueError(f"line {line} has {len(cells)} cells, where a row of the map has {len(acting)}")
    for column in compress(range(len(acting)), acting):
        if cells[column] not in moves:
            return fault(line, column, f"{cells[column][:40]!r} {words.needs(at * len(acting) + column)}")
    return None


def _marked(cells: list[str], acting: list[bool]) -> list[str]:
    """`cells` with one mark wherever no action is needed. Numbers among numbers may be states, and stay."""
    numeric = all(as_number(cell) is not None for cell in compress(cells, acting))
    marked = [
        cell if needed or (numeric and as_number(cell) is not None) else _WALL
        for cell, needed in zip(cells, acting, strict=False)
    ]
    return marked + cells[len(acting) :]


def _check_no_more_rows(rows: list[NumberedRow], height: int, margin: int) -> None:
    """Refuse to take for a title what is written like the rows below it."""
    signs = {cell for _, cells in rows[-height:] for cell in cells}
    for line, cells in rows[-height - 1 : -height]:
        written = [cell for cell in cells[margin:] if cell]
        if len(written) > 1 and signs.issuperset(written) and not numbered_order(written):
            raise ValueError(f"line {line} begins {height + 1} rows, where the map has {height}")
