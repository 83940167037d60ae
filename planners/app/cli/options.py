"""PROBLEM and its options, declared once for every command that takes them."""

import ast
import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterable
from typing import Annotated, Any, NamedTuple

import typer

_NOT_LITERAL = (ValueError, TypeError, SyntaxError, MemoryError, RecursionError)
ARRAYS = ("heights", "cell_rewards", "wind")  # keywords whose arrays come from files
_PYTHON_ONLY = ("observation", "view", "render_mode", "mdp", "reward")


class Request(NamedTuple):
    """A problem as it was asked for: an id or a path, and the keywords that were given."""

    name: str
    keywords: dict[str, Any]

    @property
    def files(self) -> list[str]:
        """The paths that it may read."""
        given = (self.name, *map(self.keywords.get, (*ARRAYS, "layout_file")))
        return [path for path in given if isinstance(path, str)]


class _Keyword(NamedTuple):
    kind: Any
    metavar: str
    help: str
    read: Callable[[Any], object] = lambda value: value


def flag(keyword: str) -> str:
    """How the command line spells a keyword."""
    return f"--{keyword.replace('_', '-')}" if keyword in KEYWORDS else f"--set {keyword}"


def check_keywords(title: str, keywords: Collection[str], accepted: Collection[str]) -> None:
    """Refuse an option that the problem called `title` has no use for."""
    usable = ["tile" if name == "tiles" else name for name in accepted if name not in _PYTHON_ONLY]
    if unused := [name for name in keywords if name not in usable]:
        raise ValueError(f"{title} has no use for {flag(unused[0])}; it takes {', '.join(map(flag, usable))}")


def literal(text: str) -> Any:
    """A number, truth value, tuple or list as Python writes it. Anything else stays text."""
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text.strip())
    except _NOT_LITERAL:
        return text


def assignments(option: str, texts: Iterable[str] | None) -> dict[str, Any]:
    """The `NAME=VALUE` texts that were given to `option`."""
    values = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        name = name.strip().replace("-", "_")
        if not (equals and name.isidentifier() and value):
            raise ValueError(f"{option} takes NAME=VALUE, not {text!r}")
        if name in values:
            raise ValueError(f"{option} gives {name} twice")
        values[name] = literal(value)
    return values


def _size(text: str) -> object:
    return literal(re.sub("[xX×]", ",", text))


def _seeds(text: str) -> object:
    ends = re.fullmatch(r"(\d{1,99})-(\d{1,99})", text)
    return range(int(ends[1]), int(ends[2]) + 1) if ends else literal(text)


def _cells(texts: list[str]) -> object:
    cells = [literal(text) for text in texts]
    return cells[0] if len(cells) == 1 else cells


def _tiles(texts: list[str]) -> dict[str, dict[str, Any]]:
    tiles = {}
    for text in texts:
        found = re.fullmatch(r"(.|#?[0-9A-Fa-f]{6}):(.*)", text, re.DOTALL)
        if not found or found[1] in tiles:
            raise ValueError(f"--tile takes each character or colour once, like '~:reward=-5', not {text!r}")
        fields = re.split(r",(?=\s*[a-z_-]+=)", found[2]) if found[2] else []
        tiles[found[1]] = assignments("--tile", fields)
    return tiles


KEYWORDS = {
    "gamma": _Keyword(float, "0..1", "The discount. Another package's id needs it."),
    "slip": _Keyword(float, "0..1", "The chance that a move goes astray."),
    "slip_to": _Keyword(str, "sides|others", "Where a slip goes."),
    "moves": _Keyword(int, "4|5|8|9", "5 adds staying, 8 diagonals, 9 both."),
    "step_reward": _Keyword(float, "R", "Paid for an ordinary move."),
    "goal_reward": _Keyword(str, "R", "Paid for entering a goal.", literal),
    "pit_reward": _Keyword(str, "R", "Paid for entering a pit.", literal),
    "bump_reward": _Keyword(str, "R", "Paid for a move into a wall or edge.", literal),
    "size": _Keyword(str, "N|HxW", "The size of a generated map.", _size),
    "map_seed": _Keyword(str, "N|A-B", "Which map is generated; 0-49 or 3,5,8 makes a family.", _seeds),
    "keys": _Keyword(int, "N", "The number of keys, and of doors, in generated rooms."),
    "wall_density": _Keyword(float, "0..1", "The share of walls in a random grid."),
    "pit_density": _Keyword(float, "0..1", "The share of pits in a random grid."),
    "cost_weight": _Keyword(float, "W", "What height costs on the hills."),
    "heights": _Keyword(str, "FILE", "Your terrain for the hills: .npy or .csv."),
    "cell_rewards": _Keyword(str, "FILE", "What entering each cell pays: .npy or .csv."),
    "wind": _Keyword(str, "N,N,..|FILE", "The upward push by column, or a .npy or .csv by cell.", literal),
    "sheet": _Keyword(str, "NAME", "The sheet of a workbook that holds the map."),
    "start": _Keyword(list[str], "ROW,COL", "A start, or 'anywhere'. Repeatable.", _cells),
    "goal": _Keyword(list[str], "ROW,COL", "A goal. Repeatable.", _cells),
    "tile": _Keyword(
        list[str], "C:FIELDS", "A kind of cell: '~:reward=-5', '#FF0000:pit=true'. Repeatable.", _tiles
    ),
    "max_episode_steps": _Keyword(int, "N", "The time limit; -1 for none."),
    "reset_seeds": _Keyword(int, "N", "For another package's id: start as reset does with seeds 0 to N-1."),
    "set": _Keyword(
        list[str],
        "NAME=VALUE",
        "Any other keyword of gym.make. Repeatable.",
        functools.partial(assignments, "--set"),
    ),
}


def takes_problem(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the argument PROBLEM and its options, gathered into its first parameter, a `Request`."""

    @functools.wraps(command)
    def gathered(problem: str, **given: Any) -> None:
        values = {name: given.pop(name) for name in KEYWORDS}
        keywords = {
            name: KEYWORDS[name].read(value) for name, value in values.items() if value not in (None, [])
        }
        others = keywords.pop("set", {})
        assert isinstance(others, dict)
        if own := [
            name for name in others if name in KEYWORDS and (name in keywords or name in ("tile", "set"))
        ]:
            raise ValueError(f"--set {own[0]} clashes with {flag(own[0])}")
        command(Request(problem, keywords | others), **given)

    about = "An id from 'gridmdp list', any Gymnasium id such as Taxi-v4, MODULE:ID, or a map file."
    argument = Annotated[str, typer.Argument(metavar="PROBLEM", help=about)]
    request, *rest = inspect.signature(command).parameters.values()
    default = request.default.name if isinstance(request.default, Request) else request.empty
    parameters = [
        request.replace(name="problem", annotation=argument, default=default),
        *rest,
        *(_parameter(name, keyword) for name, keyword in KEYWORDS.items()),
    ]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def _parameter(name: str, keyword: _Keyword) -> inspect.Parameter:
    option = typer.Option(flag(name), metavar=keyword.metavar, help=keyword.help, rich_help_panel="Problem")
    annotation = Annotated[keyword.kind | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
