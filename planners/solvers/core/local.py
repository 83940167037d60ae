"""Accuracy on each state's own scale, so that one huge reward or value costs the others no digits.

Elimination finds each value to a share of the rewards, counted without their signs, that make it up.
Policy iteration that weighs each gain against the two actions compared is as exact.
"""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints, frozen
from planners.kernels.backups import action_values, surely_better
from planners.kernels.model import EPS, Model
from planners.solvers.core.chain import Chain

LOCAL_ACCURACY = 1e-6
_ROUNDING = 64 * EPS


def unsigned(model: Model) -> Model:
    """The model in which each row pays the mean size of its rewards."""
    sizes = model.per_row(np.add, model.probability * np.abs(model.reward))
    return model._replace(R=frozen(np.where(model.R > -np.inf, sizes, 0.0)))


def improved(model: Model, policy: Ints, q: Floats, size: Floats) -> Ints:
    """The greedy policy, where the rounding of each action value is in proportion to its `size`."""
    noise = _ROUNDING * size
    return surely_better(model, policy, q - noise, q + noise)


def locally_optimal(model: Model, policy: Ints, floor: float) -> tuple[Floats, Ints, Floats]:
    """Improve `policy`, which must stop. Returns its values, itself, and the rounding that adds up in each
    value. Nothing counts as smaller than `floor`.
    """
    sizes, chain, tried = unsigned(model), Chain.of(model, policy), set()
    while True:
        tried.add(hash(policy.tobytes()))
        values = chain.total(model.R[policy])
        size = action_values(sizes, chain.total(sizes.R[policy])) + floor
        better = improved(model, policy, action_values(model, values), size)
        if hash(better.tobytes()) in tried or len((better_chain := Chain.of(model, better)).anchors):
            return values, policy, chain.total(4 * _ROUNDING * size[policy])
        policy, chain = better, better_chain


def doubts(model: Model, values: Floats, errors: Floats) -> Floats:
    """For each row, how far below its state's value it may seem and yet be best, given the values' errors."""
    sizes = unsigned(model)
    errors = errors + _ROUNDING * np.abs(np.where(np.isfinite(values), values, 0.0))
    ahead = action_values(sizes._replace(R=frozen(_ROUNDING * sizes.R)), errors)
    return ahead + errors[model.states()]
