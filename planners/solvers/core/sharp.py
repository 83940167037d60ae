"""The steps of the sharp proof, which `proof` describes."""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.backups import best_rows
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import advantages
from planners.solvers.core.chain import Chain


def enclose(
    model: Model,
    chain: Chain,
    policy: Ints,
    advantage: Floats,
    error: Floats,
    allowance: float,
    steps: Floats,
) -> tuple[Floats, float, Ints]:
    """The sharp proof, for the values whose `advantage` is given: V* = values + remainder +- width.

    Keeping values and remainder apart gives twice the digits of float64. Where the proof fails, the
    width is infinite, and the policy returned takes the rows that stood in its way.
    """
    remainder, margin = chain.total(advantage[policy]), chain.total(2 * error[policy])
    least = 1024 * EPS * float((np.abs(remainder) + margin).max())
    margin += max(allowance, least) * steps
    upper, lower = remainder + margin, remainder - margin
    excess = _shifted(model, advantage + error, upper, 1)
    best = best_rows(model, excess)
    proven = (excess <= 0).all() and (_shifted(model, advantage - error, lower, -1)[policy] >= 0).all()
    width = float((margin + EPS * np.abs(remainder)).max()) if proven else np.inf
    return remainder, width, np.where(excess[best] > 0, best, policy)  # even a tie, if it takes longer


def _shifted(model: Model, advantage: Floats, shift: Floats, side: int) -> Floats:
    """The advantages after adding `shift` to the values, rounded up (`side` 1) or down (-1)."""
    change, error = advantages(model, shift, False)
    return advantage + change + side * 2 * error
