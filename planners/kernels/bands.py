"""Following a large chain forwards, where its moves lie on a few diagonals.

On a map, in a queue or in any product of counters, a state leads to the states at a few fixed distances
from it. A step is then a sum of shifted products, which runs in vector instructions. It is taken a block
of states at a time, and only in the blocks that mass can have reached.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.jit import inlined, kernel

_BLOCK = 16
_MOST_PADDING = 4  # weights that are stored for each one that is not 0
_WORK_PER_CALL = 50_000_000


class Bands(NamedTuple):
    """`weights[d, s]` is the chance to come to state `s` from the one `shifts[d]` before it."""

    shifts: Ints
    weights: Floats

    @classmethod
    def of(cls, offsets: Ints, target: Ints, chance: Floats, staying: Floats) -> "Bands | None":
        """From moves in compressed rows and each state's chance to stay; `None` if they are too scattered."""
        n = len(staying)
        diagonal = n + (target - np.repeat(np.arange(n), np.diff(offsets)))
        is_used = np.zeros(2 * n, bool)
        is_used[diagonal], is_used[n] = True, True
        shifts, number = np.flatnonzero(is_used) - n, np.cumsum(is_used) - 1
        if len(shifts) * n > _MOST_PADDING * (len(target) + n):
            return None
        weights = np.zeros((len(shifts), -(-n // _BLOCK) * _BLOCK))
        weights[number[diagonal], target], weights[number[n], :n] = chance, staying
        return cls(shifts, weights)

    def follow(
        self, start: Floats, gamma: float, steps: int, floor: float, most_work: float = np.inf
    ) -> tuple[Floats, Floats]:
        """The discounted visits and the mass still in play, after `steps` steps or about `most_work` visits.

        Whenever a state holds no more than `floor`, that is dropped.
        """
        margin = (int(np.abs(self.shifts).max()) // _BLOCK + 1) * _BLOCK  # so that no shift leaves the arrays
        size, states = self.weights.shape[1] + 2 * margin, slice(margin, margin + len(start))
        mass, visits, due = np.zeros((2, size)), np.zeros(size), np.zeros((2, size // _BLOCK), bool)
        mass[0, states], due[0] = start, True
        step = 0
        while step < steps and most_work > 0:
            work = int(min(most_work, _WORK_PER_CALL))
            step = _advance(self, gamma, floor, step, steps, work, mass, visits, due)
            most_work -= work
        return visits[states], mass[step % 2, states]


@kernel
def _advance(
    bands: Bands,
    gamma: float,
    floor: float,
    step: int,
    steps: int,
    work: int,
    mass: Floats,
    visits: Floats,
    due: Bools,
) -> int:
    """Take steps until `work` is used up, and return the next.

    Step t empties `mass[t % 2]` into the other row. `due[t % 2]` marks the blocks that hold some of that
    mass or can receive it, and neighbours among those are taken as one run.
    """
    shifts, weights = bands
    margin = (len(visits) - weights.shape[1]) // 2
    inside = margin // _BLOCK, (len(visits) - margin) // _BLOCK
    (low, high), runs = inside, np.empty((due.shape[1], 2), np.int64)
    while step < steps and work > 0 and low < high:
        now, then, is_due, is_next = mass[step % 2], mass[1 - step % 2], due[step % 2], due[1 - step % 2]
        n_runs = _take_runs(is_due, low, high, runs)
        work, low, high = work - (high - low) // 4, inside[1], inside[0]
        for run in range(n_runs):
            first, stop = runs[run, 0], runs[run, 1]
            for d in range(len(shifts)):
                to, at, source = np.uint64(first), np.uint64(first - margin), np.uint64(first - shifts[d])
                for j in range(np.uint64(stop - first)):
                    then[to + j] += weights[d, at + j] * now[source + j]
            first, stop = _trimmed(then, first, stop, gamma, floor)
            if first < stop:
                for shift in shifts:
                    begin, end = (first + shift) // _BLOCK, (stop - 1 + shift) // _BLOCK + 1
                    low, high = max(inside[0], min(low, begin)), min(inside[1], max(high, end))
                    for block in range(np.uint64(begin), np.uint64(end)):
                        is_next[block] = True
        for run in range(n_runs):
            for state in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
                visits[state] += now[state]
                now[state] = 0.0
            work -= runs[run, 1] - runs[run, 0]
        step += 1
    return step if low < high else steps


@inlined
def _take_runs(is_due: Bools, low: int, high: int, runs: Ints) -> int:
    """Clear the marks from block `low` up to `high`, and list their runs of states. Returns how many."""
    count = 0
    for block in range(np.uint32(low), np.uint32(high)):
        if is_due[block]:
            if not count or runs[count - 1, 1] < block * _BLOCK:
                runs[count, 0] = block * _BLOCK
                count += 1
            runs[count - 1, 1], is_due[block] = (block + 1) * _BLOCK, False
    return count


@inlined
def _trimmed(mass: Floats, first: int, stop: int, gamma: float, floor: float) -> tuple[int, int]:
    """Discount a run and drop what is under `floor`. Returns the run without its empty ends."""
    for state in range(np.uint64(first), np.uint64(stop)):
        mass[state] = gamma * mass[state] if gamma * mass[state] > floor else 0.0
    while first < stop and not mass[np.uint64(first)]:
        first += 1
    while first < stop and not mass[np.uint64(stop - 1)]:
        stop -= 1
    return first, stop
