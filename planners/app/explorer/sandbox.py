"""The problem in the explorer: a map and rules that can be changed."""

from dataclasses import replace
from typing import NamedTuple

from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.looks import board_of
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.table import build_mdp
from gridmdp_envs.grid.tiles import STANDARD_TILES, plain_symbol, role_symbol
from gridmdp_envs.model import MDP
from gridmdp_envs.sources.source import same_problem
from gridmdp_envs.world import World
from planners.pictures.stage import required_board
from planners.solvers.problem import Problem, adapt

MOST_CELLS = 128 * 128
_SPARE_PIT = "\ue000"  # where the user has taken P; no legend of theirs has this character


class Dial(NamedTuple):
    """A rule that has a slider."""

    label: str
    low: float
    high: float
    value: float


class Sandbox:
    """`mdp` and `board` always match the latest edit. On a map not plainly ours, only gamma changes."""

    def __init__(self, problem: Problem, gamma: float | None = None) -> None:
        adapter = adapt(problem)
        self.board = required_board(adapter, "the explorer")
        if (size := (self.board.scenes or self.board).looks.size) > MOST_CELLS:
            counted = ", counting those of every map and inventory" * (self.board.scenes is not None)
            raise ValueError(f"the explorer takes up to {MOST_CELLS} cells, not {size}{counted}")
        self.mdp = adapter.mdp(gamma)
        self.dials = {"gamma": Dial("gamma", 0.0, 1.0, self.mdp.gamma)}
        self._design = _design_of(adapter.world, self.mdp)
        if self._design is not None:
            grid, rules = self._design
            self.dials["slip"] = Dial("slip", 0.0, 1.0, rules.slip)
            name = "step_reward" if grid.heights is None else "cost_weight"
            start = getattr(rules, name)
            reach = max(2 * abs(start), 1.0 if grid.heights is None else 0.2)
            low = -reach if grid.heights is None or start < 0 else 0.0
            self.dials[name] = Dial(name.replace("_", " "), low, reach, start)

    @property
    def editable(self) -> bool:
        """Whether cells can be edited."""
        return self._design is not None and self._design[0].seeds is None

    def turn(self, name: str, value: float) -> None:
        """Set one of the `dials`."""
        if self._design is None:
            self.mdp = self.mdp.replace(gamma=value)
        else:
            self._rebuild(self._design[0], replace(self._design[1], **{name: value}))  # type: ignore[arg-type]
        self.dials[name] = self.dials[name]._replace(value=value)

    def cycle(self, cell: int) -> None:
        """Turn a cell from floor to wall, pit, goal and back."""
        grid, rules = self._editing()
        if grid.legend[grid.symbols.flat[cell]].start and grid.starts.sum() == 1:
            raise ValueError("that is the only start: right-click another cell to move it first")
        legend, symbols = dict(grid.legend), grid.symbols.copy()
        floor, wall, goal = (role_symbol(legend, usual) for usual in ".#G")
        pit = "P" if legend["P"].ends and not legend["P"].goal else _SPARE_PIT
        legend.setdefault(pit, STANDARD_TILES["P"])
        following = {plain_symbol(legend, "."): wall, floor: wall, wall: pit, pit: goal}
        symbols.flat[cell] = following.get(str(symbols.flat[cell]), floor)  # any other tile turns into floor
        self._rebuild(replace(grid, symbols=symbols, legend=legend), rules)

    def move_start(self, cell: int) -> None:
        """Make a cell the only start."""
        grid, rules = self._editing()
        self._rebuild(grid.marked(start=divmod(cell, self.board.width), goal=None), rules)

    def _editing(self) -> tuple[Grid, Rules]:
        if self._design is None or not self.editable:
            raise ValueError(
                "only GridMDP's own maps can be edited: no family of them, and none that reward=, a wrapper"
                " or a subclass changes"
            )
        return self._design

    def _rebuild(self, grid: Grid, rules: Rules) -> None:
        """Raises, and changes nothing, if the map would not be valid."""
        self.mdp = build_mdp(grid, rules)
        self.board = replace(board_of(grid, rules), live=self.mdp.live, model=self.mdp)
        self._design = grid, rules


def _design_of(world: World | None, mdp: MDP) -> tuple[Grid, Rules] | None:
    """The map and rules that make `mdp`. Were there more to it, the first edit would silently drop that."""
    if world is None or world.grid is None or world.rules is None:
        return None
    design = world.grid, replace(world.rules, gamma=mdp.gamma)
    return design if same_problem(build_mdp(*design), mdp) else None
