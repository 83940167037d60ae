"""Learning curves with their intervals over seeds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import whole_number
from planners.learners import Curves, Results
from planners.learners.curves import Measure
from planners.learners.intervals import finite_interval
from planners.pictures.plots.axes import chart_axes, line_styles, mark_infinities, plain

Runs: TypeAlias = Curves | Results | Sequence[Curves] | Mapping[str, Curves | tuple[ArrayLike, ArrayLike]]

_LABELS = {
    "regret": "exact regret",
    "cumulative_regret": "cumulative regret",
    "reward": "total reward while learning",
    "episodes": "episodes",
    "returns": "return of the episode",
    "lengths": "steps of the episode",
}
_LEGEND_INSIDE = 4  # entries: a longer one would cover the curves


def plot_learning(
    *runs: Runs,
    measure: Measure = "regret",
    problem: str | None = None,
    confidence: float = 0.95,
    window: int = 1,
    ax: Axes | None = None,
) -> Axes:
    """Plot the mean of each learner over its seeds, with a bootstrap interval around it.

    Where some seeds are infinite, which is possible at gamma 1, the line is the mean of the others. A mark
    on the edge of the plot shows where, and the legend how many at the end.

    Args:
        *runs: Results of `train` or `experiment`, or a dict of them by label. An entry of that dict may
            also be your own `(steps, numbers)`, with `numbers` `(checkpoints,)` or `(seeds, checkpoints)`.
            Runs with a budget in steps and runs with one in episodes cannot share a plot.
        measure: Exact `"regret"`; the `"cumulative_regret"`, `"reward"` or `"episodes"` so far; or,
            for runs with a budget in episodes, the `"returns"` or `"lengths"` of each.
        problem: Which of an experiment's problems to show; by default, all.
        confidence: The level of the intervals.
        window: Each point is the mean of so many checkpoints or episodes, which end at it.
        ax: Axes to draw on.
    """
    if measure not in _LABELS:
        raise ValueError(f"measure must be one of {', '.join(_LABELS)}, not {measure!r}")
    labelled = [pair for group in runs for pair in _labelled(group, problem)]
    window = whole_number("window", window, 1)
    series = [(label, *_smoothed(*_numbers(label, run, measure), window)) for label, run in labelled]
    budgets = {run.budget for _, run in labelled if isinstance(run, Curves)}
    if len(budgets) > 1:
        raise ValueError("some of these runs were given steps= and some episodes=, so they share no axis")
    if not series:
        raise ValueError("there is nothing to plot: pass the result of train or experiment")
    intervals = [finite_interval(samples, confidence) for _, _, samples in series]
    ax = chart_axes(ax, "episodes" if "episodes" in budgets else "environment steps", _LABELS[measure])
    styles = line_styles(ax)
    for tier, ((label, steps, samples), (mean, low, high)) in enumerate(zip(series, intervals, strict=True)):
        colour, dashes = next(styles)
        finite = np.isfinite(mean)
        alone = finite & ~np.r_[False, finite[:-1]] & ~np.r_[finite[1:], False]  # these have no line
        ax.plot(steps, mean, color=colour, linestyle=dashes, linewidth=2, label=plain(label))
        ax.scatter(steps[alone], mean[alone], 16, colour)
        ax.fill_between(steps, low, high, where=finite.tolist(), color=colour, alpha=0.18, linewidth=0)
        for extreme in (samples.max(axis=0).clip(min=0), samples.min(axis=0).clip(max=0)):
            mark_infinities(ax, steps, extreme, colour, tier)
    ax.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    ax.locator_params(axis="x", nbins=6)
    ax.margins(x=0.01)
    has_seeds = any(len(samples) > 1 for *_, samples in series)
    notes = [f"mean and {confidence * 100:g}% interval"] if has_seeds else []
    notes += [f"moving average of {window}"] if window > 1 else []
    if any(np.isinf(samples).any() for *_, samples in series):
        notes.append("▲ infinite seeds, left out of the mean")
    for label, _, samples in series:
        if count := np.isinf(samples[:, -1]).sum():
            notes.append(f"    {plain(label)}: {count} of {len(samples)} at the end")
    legend = ax.legend(frameon=False, title="\n".join(notes), title_fontsize="small", alignment="left")
    if len(series) > _LEGEND_INSIDE:
        legend.set(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _smoothed(steps: Floats, samples: Floats, window: int) -> tuple[Floats, Floats]:
    if window > len(steps):
        raise ValueError(f"window={window} is more than the {len(steps)} points of a curve")
    return steps[window - 1 :], sliding_window_view(samples, window, axis=1).mean(axis=-1)


def _labelled(runs: Runs, problem: str | None) -> Iterator[tuple[str, Curves | tuple[ArrayLike, ArrayLike]]]:
    if isinstance(runs, Curves):
        yield runs.learner, runs
    elif isinstance(runs, Results):
        if problem is not None and problem not in runs.problems:
            raise ValueError(f"problem must be one of {', '.join(runs.problems)}, not {problem!r}")
        for (name, learner), curves in runs.items():
            if problem in (None, name):
                yield (learner if problem or len(runs.problems) == 1 else f"{learner} on {name}"), curves
    elif isinstance(runs, Mapping):
        yield from ((str(label), run) for label, run in runs.items())
    elif isinstance(runs, list | tuple):
        for run in runs:
            yield from _labelled(run, problem)
    else:
        raise TypeError(
            "expected the result of train or experiment, or {label: (steps, numbers)},"
            f" not {type(runs).__name__}"
        )


def _numbers(
    label: str, run: Curves | tuple[ArrayLike, ArrayLike], measure: Measure
) -> tuple[Floats, Floats]:
    if isinstance(run, Curves):
        samples = run.samples(measure)
        if measure in ("returns", "lengths"):
            return np.arange(1.0, samples.shape[1] + 1), samples
        return np.asarray(run.steps if run.budget == "steps" else run.episodes[0], float), samples
    if not isinstance(run, tuple | list) or len(run) != 2:
        raise TypeError(f"{label!r}: expected the result of train, or (steps, numbers)")
    steps, samples = np.asarray(run[0], float), np.atleast_2d(np.asarray(run[1], float))
    if steps.shape != samples.shape[1:]:
        raise ValueError(
            f"{label!r}: steps of shape {steps.shape} do not match numbers of shape {np.shape(run[1])}"
        )
    return steps, samples
