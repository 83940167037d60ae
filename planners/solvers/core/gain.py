"""Policy iteration for the average reward, multichain models included (Puterman 1994, section 9.2)."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.backups import surely_better
from planners.kernels.model import Model
from planners.kernels.residuals import advantages
from planners.solvers.core.chain import Chain

ZERO_GAIN = 1e-12  # a gain that is this small a part of the rewards that make it up is rounding


class BestGain(NamedTuple):
    """A policy that no step of policy iteration improves. `turnover` is the gain of its rewards' sizes."""

    gain: Floats
    turnover: Floats
    bias: Floats
    policy: Ints
    iterations: int


def best_gain(model: Model, allowed: Bools, policy: Ints) -> BestGain:
    """Improve `policy` with `allowed` rows: first the gain P g, then among ties the bias R + P h.

    `model` has gamma 1. A state that has no allowed row stops there.
    """
    state_of, acts = model.states(), allowed[policy]

    def improved(score: Floats, noise: Floats, candidates: Bools) -> Ints:
        return surely_better(model, policy, np.where(candidates, score - noise, -np.inf), score + noise)

    def local_size(values: Floats) -> Floats:
        ahead = model.per_row(
            np.add, model.probability * ~model.terminated * np.abs(values)[model.next_state]
        )
        size: Floats = ahead + np.abs(values)[state_of]
        return size

    tried = set()  # only rounding can bring a policy back, so that ends the search too
    while True:
        tried.add(hash(policy.tobytes()))
        chain = Chain.of(model, policy[acts])
        rewards = np.where(acts, model.R[policy], 0.0)
        gain, turnover = chain.gain(rewards), chain.gain(np.abs(rewards))
        bias = chain.bias(rewards, gain)

        rise, noise = advantages(model, gain, False)[0], ZERO_GAIN / 64 * local_size(turnover)
        better = improved(rise, noise, allowed)
        if (better == policy).all() and np.isfinite(bias).all():
            surplus, error = advantages(model, bias, True)
            bias_noise = error + ZERO_GAIN / 64 * local_size(np.abs(bias) + turnover)
            better = improved(surplus, bias_noise, allowed & (rise >= -noise))
        if hash(better.tobytes()) in tried:
            return BestGain(gain, turnover, bias, policy, len(tried))
        policy = better
