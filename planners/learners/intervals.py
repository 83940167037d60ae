"""Bootstrap intervals for a mean over seeds, where results are too skewed for mean +- error."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats

_RESAMPLES = 2000
_NUMBERS_AT_ONCE = 2**22
_MOST_SEEDS_FOR_BCA = 1000  # its jackknife is quadratic, and its correction fades as seeds are added


class Interval(NamedTuple):
    """A mean over seeds and its confidence interval, with one entry for each checkpoint."""

    mean: Floats
    low: Floats
    high: Floats


def mean_interval(samples: Floats, confidence: float) -> Interval:
    """SciPy's BCa interval for each column of `(seeds, checkpoints)`. The same data give the same interval.

    It has no width where the seeds agree, or where one is infinite and so proves the mean infinite.
    """
    from scipy.stats import bootstrap  # slow to import, and training does not need it

    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!r}")
    least, most = samples.min(axis=0), samples.max(axis=0)
    mean = samples.mean(axis=0).clip(least, most)
    low, high = mean.copy(), mean.copy()
    varies = np.isfinite(mean) & (least < most)
    if varies.any():
        # Scaled to 0..1, so that seeds which differ by rounding alone are no degenerate case.
        offset, scale = least[varies], most[varies] - least[varies]
        scaled = (samples[:, varies] - offset) / scale
        bounds = bootstrap(
            (scaled.T,),
            np.mean,
            axis=-1,
            n_resamples=_RESAMPLES,
            batch=max(1, _NUMBERS_AT_ONCE // scaled.size),
            confidence_level=confidence,
            method="BCa" if len(samples) <= _MOST_SEEDS_FOR_BCA else "percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
        low[varies], high[varies] = offset + scale * bounds.low, offset + scale * bounds.high
    return Interval(mean, np.minimum(low, mean), np.maximum(high, mean))


def finite_interval(samples: Floats, confidence: float) -> Interval:
    """Like `mean_interval`, but over the finite seeds of each column that has any."""
    infinite = np.isinf(samples)
    left_out = infinite.sum(axis=0) % len(samples)
    finite_first = np.take_along_axis(samples, np.argsort(infinite, axis=0, kind="stable"), axis=0)
    figures = np.empty((3, samples.shape[1]))
    for count in np.unique(left_out):
        alike = left_out == count
        figures[:, alike] = mean_interval(finite_first[: len(samples) - count, alike], confidence)
    return Interval(*figures)
