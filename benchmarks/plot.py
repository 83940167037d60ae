"""The plot of time against size."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, StrMethodFormatter

from benchmarks.tables import OURS, Seconds, Table
from benchmarks.timing import EPSILON

# Okabe and Ito's colours, which survive colour blindness; the markers survive greyscale.
_STYLES = {
    "QuantEcon VI": ("#E69F00", "s"),
    "QuantEcon MPI": ("#D55E00", "D"),
    "QuantEcon PI": ("#777777", "x"),
    "Storm": ("#009E73", "^"),
    "mdpsolver": ("#CC79A7", "v"),
    OURS: ("#0072B2", "o"),
}


def save_time_against_size(sizes: Table, path: Path) -> None:
    """Draw the table of the `sizes` section, with our lead over the fastest peer at each size."""
    figure = Figure(figsize=(8, 4.8), dpi=160, layout="constrained")
    ax = figure.subplots()
    for solver, (colour, marker) in _STYLES.items():
        points = [(row["states"], row[solver]) for row in sizes.rows if solver in row]
        if not points:
            continue
        width = 3 if solver == OURS else 1.5
        ax.loglog(*zip(*points, strict=True), color=colour, marker=marker, linewidth=width, label=solver)
    for row in sizes.rows:
        ax.annotate(
            str(row["ratio"]),
            (float(row["states"]), float(row[OURS])),
            xytext=(4, -17),
            textcoords="offset points",
            color=_STYLES[OURS][0],
            fontweight="bold",
        )
    figure.suptitle("Time to solve a random grid", fontsize=15, fontweight="bold")
    ax.set_title(
        f"gamma 0.999, epsilon {EPSILON:g}; labels give GridMDP's speed over the fastest peer", fontsize=10
    )
    ax.set_xlabel("states", fontsize=12)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda seconds, _: str(Seconds(seconds))))
    ax.margins(0.08, 0.1)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper left", fontsize=11)
    figure.savefig(path)
