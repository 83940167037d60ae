"""The environments' random numbers, and drawing outcomes from many rows of a table at once."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from gridmdp_envs.model import Outcomes
from gridmdp_envs.model.arrays import Floats, Ints

_WIDEST_SCAN = 6  # wider rows are bisected
_OWN_STREAM = int.from_bytes(b"GridMDP environment")


def independent_seed(seed: int | Sequence[int]) -> np.random.SeedSequence:
    """A stream for an environment that no generator which an agent derives from `seed` will share.

    Gymnasium seeds as `default_rng(seed)` does. An agent with the same seed would then draw the very
    numbers that decide where its actions lead.
    """
    return np.random.SeedSequence(seed, spawn_key=(_OWN_STREAM,))


def reseed(generator: np.random.Generator, seeds: Sequence[int | None]) -> None:
    """Move `generator` to the independent stream of `seeds`. Each `None` is drawn from where it was."""
    entropy = [int(generator.integers(2**63)) if seed is None else seed for seed in seeds]
    generator.bit_generator.state = type(generator.bit_generator)(independent_seed(entropy)).state


class BatchSampler:
    """Picks, in each row, the first outcome whose cumulative probability is above a uniform draw.

    Attributes:
        cumulative: For each outcome, the running sum of probability within its row; `inf` for a row's last.
    """

    def __init__(self, table: Outcomes) -> None:
        self._offsets = table.offsets
        widths = np.diff(table.offsets)
        self._widest = int(widths.max())
        # Summed within each row, since a running total over the table would lose small probabilities.
        self.cumulative = table.probability.copy()
        at, remaining = table.offsets[:-1], widths
        for _ in range(self._widest - 1):
            goes_on = remaining > 1
            at, remaining = at[goes_on] + 1, remaining[goes_on] - 1
            self.cumulative[at] += self.cumulative[at - 1]
        self.cumulative[table.offsets[1:] - 1] = np.inf  # no draw runs past its row, whatever the rounding

    def __call__(self, rows: Ints, draws: Floats) -> Ints:
        """The position in the table of the outcome drawn for each row."""
        outcomes = self._offsets.take(rows)
        if self._widest <= _WIDEST_SCAN:
            for _ in range(self._widest - 1):
                outcomes += draws >= self.cumulative.take(outcomes)
            return outcomes
        last = self._offsets.take(rows + 1) - 1
        for power in reversed(range((self._widest - 1).bit_length())):
            stride = 1 << power
            outcomes += stride * (draws >= self.cumulative.take(np.minimum(outcomes + stride - 1, last)))
        return outcomes

    def __deepcopy__(self, memo: object) -> Self:
        return self
