"""Several problems side by side in one model, such as a family of maps."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Ints, frozen
from gridmdp_envs.model.names import Names, quoted
from gridmdp_envs.model.outcomes import Outcomes


class Parts(NamedTuple):
    """A division of the states that no transition crosses.

    Attributes:
        labels: A name for each part, such as its map's seed.
        of_state: `(S,)`, the index in `labels` of each state's part.
    """

    labels: tuple[Hashable, ...]
    of_state: Ints


def checked_parts(parts: Parts, table: Outcomes, states: Names) -> Parts:
    """A frozen copy of `parts`, if no transition of `table` leaves its part."""
    labels, of_state = tuple(parts.labels), np.array(parts.of_state, np.int32)
    bounds = table.offsets[:: (len(table.offsets) - 1) // len(states)]
    narrow = of_state.astype(np.min_scalar_type(len(labels)))  # the check makes two copies for each outcome
    crossing = narrow[table.next_state] != np.repeat(narrow, np.diff(bounds))
    if crossing.any():
        state = int(bounds.searchsorted(crossing.argmax(), side="right")) - 1
        raise ValueError(f"parts: a transition from state {quoted(states[state])} leaves its part")
    return Parts(labels, frozen(of_state))
