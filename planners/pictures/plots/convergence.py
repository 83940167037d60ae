"""How fast planners close in on the optimal values."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from planners.pictures.plots.axes import chart_axes, line_styles, plain
from planners.scoring.optimum import optimum
from planners.solvers.catalogue import COMPARABLE, planner
from planners.solvers.problem import Problem, as_mdp
from planners.solvers.results import ConvergenceError, Snapshot, Solution

Method: TypeAlias = Callable[..., Solution]


def plot_convergence(
    problem: Problem,
    methods: Mapping[str, Method] | Sequence[Method] | None = None,
    *,
    x: Literal["iterations", "sweeps"] = "iterations",
    gamma: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Run planners, and plot the true error max |V_k - V*| of each after every iteration.

    An error too small to tell from V*'s own bound is drawn at that bound. States whose V* is infinite
    are left out.

    Args:
        problem: An environment or an `MDP`.
        methods: Planners that take `callback=`, in a list or by label; `functools.partial` sets their
            options. By default, four textbook ones.
        x: `"sweeps"` also counts the fixed-policy sweeps within an iteration.
        gamma: The discount, in place of the problem's own.
        ax: Axes to draw on.
    """
    if x not in ("iterations", "sweeps"):
        raise ValueError(f"x must be 'iterations' or 'sweeps', not {x!r}")
    if not isinstance(methods, Mapping):
        methods = _textbook_methods() if methods is None else {_name(method): method for method in methods}
    mdp = as_mdp(problem, gamma)
    traces = {label: _trace(mdp, label, method) for label, method in methods.items()}
    ax = chart_axes(ax, x, r"largest error  $\max_s\,|V_k(s) - V^*(s)|$")
    for (label, (sweeps, errors)), (colour, dashes) in zip(traces.items(), line_styles(ax), strict=False):
        counts = sweeps.cumsum() if x == "sweeps" else np.arange(1, len(errors) + 1)
        marker = "o" if len(errors) <= 40 else ""
        ax.semilogy(counts, errors, color=colour, ls=dashes, lw=2, marker=marker, ms=4, label=plain(label))
    ax.set_xlim(left=0)
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False)
    return ax


def _textbook_methods() -> dict[str, Method]:
    methods = {title: planner(name) for name, title in COMPARABLE.items() if title}
    modified = partial(methods.pop("modified policy iteration"), k=5)
    return methods | {_name(modified): modified}


def _name(method: Method) -> str:
    if isinstance(method, partial):
        return ", ".join(
            [_name(method.func), *(f"{name}={value}" for name, value in method.keywords.items())]
        )
    if not callable(method):
        raise TypeError(f"methods must be planners, such as planners.value_iteration, not {method!r}")
    return getattr(method, "__name__", "planner").replace("_", " ")


def _trace(mdp: MDP, label: str, method: Method) -> tuple[Floats, Floats]:
    """The sweeps and the error of each iteration."""
    best, rows = optimum(mdp), []
    finite = np.isfinite(best.values)
    floor = max(best.error_bound, np.finfo(float).eps * (np.abs(best.values[finite]).max(initial=0.0) or 1.0))

    def note(snapshot: Snapshot) -> None:
        error = np.abs(snapshot.values[finite] - best.values[finite]).max(initial=floor)
        rows.append((1 + snapshot.evaluation_sweeps, error))

    with suppress(ConvergenceError):  # a run that stops short still has a curve
        method(mdp, callback=note)
    if not rows:
        raise ValueError(f"{label} reported no iterations, so it has no curve")
    sweeps, errors = np.transpose(rows)
    return sweeps, errors
