"""Random numbers from a counter, so that a run can stop and go on at any step with the same result."""

import numpy as np

from planners.kernels.jit import inlined


@inlined
def _bits(counter: int) -> np.uint64:
    """Number `counter` of the SplitMix64 sequence (Steele, Lea & Flood 2014)."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(counter: int) -> float:
    """A number in [0, 1). A rule may use its moment's counter and the one after, or else `split` it."""
    return float(np.int64(_bits(counter) >> np.uint64(11))) * 2.0**-53


@inlined
def split(counter: int) -> int:
    """A counter far away, from which any amount of numbers may be drawn."""
    return int(np.int64(_bits(counter) >> np.uint64(2)))


@inlined
def normal(counter: int) -> float:
    """A standard normal number, from this counter and the next (Box & Muller 1958)."""
    return float(np.sqrt(-2 * np.log(1 - uniform(counter))) * np.cos(2 * np.pi * uniform(counter + 1)))


@inlined
def gamma_variate(shape: float, counter: int) -> float:
    """A number from Gamma(`shape`, 1), for a shape of at least 1 (Marsaglia & Tsang 2000)."""
    d, counter = shape - 1 / 3, split(counter)
    while True:
        x, chance = normal(counter), 1 - uniform(counter + 2)
        v = (1 + x / np.sqrt(9 * d)) ** 3
        if v > 0 and (chance < 1 - 0.0331 * x**4 or np.log(chance) < x * x / 2 + d * (1 - v + np.log(v))):
            return float(d * v)
        counter += 3
