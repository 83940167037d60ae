"""Reading a file within a limit, and writing one whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


@contextmanager
def reading(path: FilePath) -> Iterator[Path]:
    """Yield `path`, and put it in front of any complaint about the file's content."""
    try:
        yield Path(path).expanduser()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def expecting(kind: str) -> Iterator[None]:
    """Report damage as a `ValueError`. It surfaces as a dozen kinds of error, from zlib, XML and codecs."""
    try:
        yield
    except Exception as error:
        if type(error) is ValueError:
            raise
        raise ValueError(f"cannot be read as {kind}: {error}") from None


def check_size(size: int, limit: int, what: str = "this kind of data") -> None:
    """Refuse more than `limit` bytes."""
    if size > limit:
        raise ValueError(f"it holds {size:,} bytes, over the limit of {limit:,} for {what}")


def read_text(path: Path, limit: int, what: str = "this kind of data") -> str:
    """A UTF-8 file of at most `limit` bytes, with its own line endings."""
    check_size(size := path.stat().st_size, limit, what)
    with path.open("rb") as file:
        content = file.read(size or limit + 1)  # a pipe has no size
    check_size(len(content), limit, what)
    with suppress(UnicodeDecodeError):
        if b"\0" not in content[:40]:  # as UTF-16 has
            return content.decode("utf-8-sig")
    raise ValueError("this is not UTF-8 text: save it as UTF-8 ('CSV UTF-8' in a spreadsheet)")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    scratch = target.with_name(f".{target.stem}-{secrets.token_hex(4)}{target.suffix}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)  # a private file stays private
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
