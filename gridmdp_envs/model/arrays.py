"""Array types shared by both packages."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

_Array = TypeVar("_Array", bound=NDArray[Any])


def frozen(array: _Array) -> _Array:
    """Make `array` read-only, in place, and return it."""
    array.flags.writeable = False
    return array


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`counts[i]` consecutive numbers from each `starts[i]`, joined: the positions of some rows' outcomes."""
    joined: Ints = np.arange(counts.sum()) + np.repeat(starts - counts.cumsum() + counts, counts)
    return joined
