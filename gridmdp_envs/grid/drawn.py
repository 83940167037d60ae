"""Maps that are drawn in text: the suite's and the user's."""

from dataclasses import dataclass, field, replace

from gridmdp_envs.files import FilePath
from gridmdp_envs.grid.grid import CellOrCells, Grid, StartCells
from gridmdp_envs.grid.layers import with_wind
from gridmdp_envs.grid.reading import IMAGES, WORKBOOKS, Layout, read_file, read_layout
from gridmdp_envs.grid.tiles import Legend, with_standard_tiles, without_colours

_REFERENCE = ("....G", ".#.P.", ".#...", "...#.", "S....")


@dataclass(frozen=True)
class Drawing:
    """A fixed map. Calling it gives the grid, with the user's changes.

    Attributes:
        rows: The map.
        tiles: Tiles beyond the standard ones.
        starts_anywhere: Whether episodes start on any cell rather than on `S`.
        upward_wind: The wind's strength in each column.
    """

    rows: tuple[str, ...]
    tiles: Legend = field(default_factory=dict)
    starts_anywhere: bool = False
    upward_wind: tuple[int, ...] | None = None

    def __call__(
        self, tiles: Legend | None = None, start: StartCells | None = None, goal: CellOrCells | None = None
    ) -> Grid:
        grid = read_layout(self.rows, with_standard_tiles(self.tiles, tiles))
        grid = grid if self.upward_wind is None else with_wind(grid, self.upward_wind)
        return replace(grid, starts_anywhere=self.starts_anywhere).marked(start, goal)


def own_map(
    layout: Layout | None = None,
    layout_file: FilePath | None = None,
    tiles: Legend | None = None,
    start: StartCells | None = None,
    goal: CellOrCells | None = None,
    sheet: str | None = None,
) -> Grid:
    """The user's map, or else the reference gridworld."""
    if layout is not None and layout_file is not None:
        raise ValueError("pass layout or layout_file, not both")
    tiles, colours = without_colours(tiles)
    if colours and not str(layout_file).lower().endswith(IMAGES + WORKBOOKS):
        raise ValueError(f"tiles: {min(colours)} is a colour, and only images and workbooks have colours")
    if sheet is not None and not str(layout_file).lower().endswith(WORKBOOKS):
        raise ValueError("sheet= (--sheet) names a sheet of a workbook, and this map is not in one")
    legend = with_standard_tiles(tiles)
    if layout_file is not None:
        return read_file(layout_file, legend, colours, sheet).marked(start, goal)
    return read_layout(_REFERENCE if layout is None else layout, legend).marked(start, goal)
