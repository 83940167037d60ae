"""What run folders and results files share: arrays in `.npz` files, and short names for them."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np


def digest(*parts: object) -> str:
    """A short name for arrays and plain values."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(
            hashlib.sha256(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()).digest()
        )
    return hashed.hexdigest()[:16]


@contextmanager
def opened(path: Path, advice: str) -> Iterator[Mapping[str, Any]]:
    """The arrays in a file. Whatever goes wrong while they are read is an error that names it."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            yield saved
    except (ValueError, TypeError, KeyError, EOFError, OSError, RuntimeError, BadZipFile, ZlibError) as error:
        raise ValueError(f"cannot read the run file {path} ({error}): {advice}") from None
