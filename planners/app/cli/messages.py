"""Errors and warnings as one line on stderr."""

import sys

_LONGEST = 600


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
    line = one_line(message)
    if len(line) > _LONGEST:
        line = f"{line[: _LONGEST // 2]} ... {line[-_LONGEST // 2 :]}"
    print(f"gridmdp: {line}", file=sys.stderr)
