"""Checks on the numbers that users give."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray


def number(name: str, value: object) -> float:
    """`value` as a float, if it is a finite number."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def fraction(name: str, value: object) -> float:
    """`value` as a float, if it is from 0 to 1."""
    if not 0 <= (share := number(name, value)) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value!r}")
    return share


def whole_number(name: str, value: object, least: int) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, float) and value.is_integer():  # as in steps=1e6
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def number_array(name: str, value: Any) -> NDArray[Any]:
    """`value` as an array, if it is a rectangle of numbers. A masked entry becomes NaN."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be an array of numbers, but its rows differ in length") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers, not {type(value).__name__} of {array.dtype}")
    return np.where(np.ma.getmaskarray(value), np.nan, array) if np.ma.is_masked(value) else array
