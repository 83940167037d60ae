"""The states in which it matters what a policy does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, ranges


def has_choice(mdp: MDP) -> Bools:
    """`(S,)`, the live states, less those whose several actions list the same outcomes, as an exit's do."""
    if mdp.n_actions == 1:
        return mdp.live
    table = mdp.outcomes
    starts, widths = table.offsets[:-1].reshape(mdp.R.shape), np.diff(table.offsets).reshape(mdp.R.shape)
    columns: list[NDArray[Any]] = [*table[1:], *([] if mdp.reward_decay is None else [mdp.reward_decay])]
    alike = np.flatnonzero(mdp.live & (widths == widths[:, :1]).all(axis=1))
    for action in range(1, mdp.n_actions):
        sizes = widths[alike, 0]
        firsts = np.cumsum(sizes) - sizes
        ours = ranges(starts[alike, 0], sizes)
        theirs = ours + action * np.repeat(sizes, sizes)
        same = np.logical_and.reduce([column[ours] == column[theirs] for column in columns])
        alike = alike[np.logical_and.reduceat(same, firsts)]
    choosing = mdp.live.copy()
    choosing[alike] = False
    return choosing
