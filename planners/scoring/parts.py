"""Figures for each part of a model, such as each map of a family.

No transition leaves a part. So a figure that is a sum over states splits into the parts' own, each times
the chance of starting there, and one evaluation serves them all.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from planners.scoring.flow import products


class PartScore(NamedTuple):
    """The figures of `Score` for the episodes that start in one part: on one map, or from one seed.

    Its other fields mean what they do in `Score`, and are `None` where they are there: `regret`, `value`,
    `optimal_value`, `expected_return`, `success`, `failure`, `timeout`, `expected_length`, `best_return`,
    `best_success` and `horizon_regret`.

    Attributes:
        label: The `map_seed` of the map, or the seed given to `reset`. It is the key in `Score.parts`.
    """

    label: Hashable
    regret: float
    value: float
    optimal_value: float
    expected_return: float | None = None
    success: float | None = None
    failure: float | None = None
    timeout: float | None = None
    expected_length: float | None = None
    best_return: float | None = None
    best_success: float | None = None
    horizon_regret: float | None = None


def by_part(mdp: MDP, shares: Floats) -> Floats:
    """From the `(S,)` or `(S, A)` shares of a figure, that figure for each part in which episodes start."""
    assert mdp.parts is not None
    by_state = shares.reshape(mdp.n_states, -1).sum(axis=1)
    chances, sums = (np.bincount(mdp.parts.of_state, weights) for weights in (mdp.initial, by_state))
    return sums[chances > 0] / chances[chances > 0]


def start_values(mdp: MDP, values: Floats) -> Floats:
    """The mean of `values` over each part's starts. A chance of `-inf` outweighs one of `+inf`."""
    means = by_part(mdp, products(mdp.initial, values))
    return np.where(np.isnan(means), -np.inf, means)


def part_scores(mdp: MDP, columns: dict[str, Floats]) -> dict[Hashable, PartScore] | None:
    """Each part's row of `columns`, which are named like the fields of `PartScore`."""
    if mdp.parts is None:
        return None
    labels = [mdp.parts.labels[part] for part in np.unique(mdp.parts.of_state[mdp.initial > 0]).tolist()]
    figures = (
        columns[name].tolist() if name in columns else [None] * len(labels) for name in PartScore._fields[1:]
    )
    return dict(zip(labels, map(PartScore, labels, *figures), strict=True))
