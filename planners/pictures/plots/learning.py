"""Learning curves with their intervals over seeds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Floats
from planners.learners import Curves, Results
from planners.learners.curves import Measure
from planners.learners.intervals import mean_interval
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
    ax: Axes | None = None,
) -> Axes:
    """Plot the mean of each learner over its seeds, with a bootstrap interval around it.

    Args:
        runs: Results of `train` or `experiment`, or a dict of them by label. An entry of that dict may
            also be your own `(steps, numbers)`, with `numbers` `(checkpoints,)` or `(seeds, checkpoints)`.
        measure: Exact `"regret"`; the `"cumulative_regret"`, `"reward"` or `"episodes"` so far; or,
            for runs with a budget in episodes, the `"returns"` or `"lengths"` of each.
        problem: Which of an experiment's problems to show; by default, all.
        confidence: The level of the intervals.
        ax: Axes to draw on.

    An infinite mean, which is possible at gamma 1, is marked on the edge of the plot.
    """
    if measure not in _LABELS:
        raise ValueError(f"measure must be one of {', '.join(_LABELS)}, not {measure!r}")
    labelled = [pair for group in runs for pair in _labelled(group, problem)]
    series = [(label, *_numbers(label, run, measure)) for label, run in labelled]
    budgets = {run.budget for _, run in labelled if isinstance(run, Curves)}
    if len(budgets) > 1:
        raise ValueError("some of these runs were given steps= and some episodes=, so they share no axis")
    if not series:
        raise ValueError("there is nothing to plot: pass the result of train or experiment")
    intervals = [mean_interval(samples, confidence) for _, _, samples in series]
    ax = chart_axes(ax, "episodes" if "episodes" in budgets else "environment steps", _LABELS[measure])
    styles = line_styles(ax)
    for tier, ((label, steps, _), (mean, low, high)) in enumerate(zip(series, intervals, strict=True)):
        colour, dashes = next(styles)
        finite = np.isfinite(mean)
        alone = finite & ~np.r_[False, finite[:-1]] & ~np.r_[finite[1:], False]  # these have no line
        ax.plot(steps, mean, color=colour, linestyle=dashes, linewidth=2, label=plain(label))
        ax.scatter(steps[alone], mean[alone], 16, colour)
        ax.fill_between(steps, low, high, where=finite.tolist(), color=colour, alpha=0.18, linewidth=0)
        mark_infinities(ax, steps, mean, colour, tier)
    ax.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    ax.locator_params(axis="x", nbins=6)
    ax.margins(x=0.01)
    notes = (
        [f"mean and {confidence * 100:g}% interval"]
        if any(len(samples) > 1 for *_, samples in series)
        else []
    )
    notes += ["▲ infinite"] if any(np.isinf(mean).any() for mean, _, _ in intervals) else []
    legend = ax.legend(frameon=False, title="; ".join(notes), title_fontsize="small", alignment="left")
    if len(series) > _LEGEND_INSIDE:
        legend.set(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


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
