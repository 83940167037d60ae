"""Arrays in files. NumPy's are read without pickle, and without trusting what their headers promise."""

import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from gridmdp_envs.files import FilePath, check_size, expecting, read_text, reading
from gridmdp_envs.sheets import Sheet, as_number, read_rows, separator_of

FORMAT_VERSION = 1
_MAX_TERRAIN_BYTES = 2**28


def check_version(version: object) -> None:
    """Refuse a file in a format that this release does not know."""
    if str(version) not in (f"{FORMAT_VERSION}", f"{FORMAT_VERSION}.0"):
        raise ValueError(f"format version {version} is unknown; this release reads version {FORMAT_VERSION}")


def read_npy(path: Path, limit: int) -> NDArray[Any]:
    """The array in a `.npy` file of at most `limit` bytes."""
    check_size(size := path.stat().st_size, limit)
    with path.open("rb") as file, expecting("a .npy file"):
        return _array(file, size)


def read_npz(path: Path, limit: int) -> dict[str, NDArray[Any]]:
    """The arrays in a `.npz` file that unpacks to at most `limit` bytes."""
    check_size(path.stat().st_size, limit)
    with path.open("rb") as file, expecting("a .npz file"), zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        check_size(sum(member.file_size for member in members), limit)
        return {m.filename.removesuffix(".npy"): _array(archive.open(m), m.file_size) for m in members}


def read_terrain(path: FilePath, fits: Callable[[int, int], bool] | None = None) -> NDArray[Any]:
    """The heights, rewards or wind in a `.npy` file, or in a text file of numbers alone.

    A first line that counts from 0 is refused as a header if the rows and columns below it would do, which
    `fits` tells. By default any would.
    """
    with reading(path) as file:
        if file.suffix.lower() == ".npy":
            return read_npy(file, _MAX_TERRAIN_BYTES)
        lines = read_text(file, _MAX_TERRAIN_BYTES).splitlines()
        separator = separator_of(lines)
        rows = [row for row in read_rows(lines, separator) if any(row[1])]
        first = [cell for cell in rows[0][1] if cell] if rows else ["0.0"]
        counts = len(rows) > 1 and first == list(map(str, range(len(first))))
        is_header = counts and (fits is None or fits(len(rows) - 1, len(first)))
        if is_header or all(as_number(cell) is None for cell in first):
            raise ValueError("the first line looks like a title or header: keep only the numbers")
        sheet = Sheet.of(rows, separator)
        return sheet.numbers(sheet.indices[:, sheet.used])


def _array(file: IO[bytes], size: int) -> NDArray[Any]:
    if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        raise ValueError("cannot be read as an array, since NumPy did not write it")
    file.seek(0)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which could run code; save an array of numbers")
    if math.prod(shape) * max(dtype.itemsize, 1) > size - file.tell():
        raise ValueError(f"cannot be read: it is cut short, since its header promises the shape {shape}")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
