"""Errors and warnings as one line on stderr, in the command's own terms."""

import sys

_LONGEST = 600

# The library's advice is for Python callers.
_ADVICE = {
    "pass start=(row, column) or start='anywhere'": "pass --start ROW,COLUMN or --start anywhere",
    "pass a larger max_episode_steps to gym.make": "pass a larger --max-episode-steps",
    "pass horizon=": "pass --setting horizon=N",
    "pass q=True": "pass --q",
    "tiles= adds": "--tile adds",
    "tiles={' ': Tile()}": "--tile ' :'",
    "use planners.solve": "use --method solve",
    "resume with folder=": "resume with --folder ",
}


def in_command_terms(message: str) -> str:
    """`message`, naming options where it named keywords."""
    for keyword, option in _ADVICE.items():
        message = message.replace(keyword, option)
    return message


def one_line(text: str) -> str:
    """`text` with each character that would command a terminal spelled out."""
    return "".join(sign if sign.isprintable() else sign.encode("unicode_escape").decode() for sign in text)


def describe(error: BaseException) -> str:
    """What went wrong, without Python's decoration."""
    if isinstance(error, MemoryError):
        return "there is not enough memory for this problem"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "; ".join([str(error), *getattr(error, "__notes__", ())])


def complain(message: str) -> None:
    """Write one line to stderr."""
    line = one_line(in_command_terms(message))
    if len(line) > _LONGEST:
        line = f"{line[: _LONGEST // 2]} ... {line[-_LONGEST // 2 :]}"
    print(f"gridmdp: {line}", file=sys.stderr)
