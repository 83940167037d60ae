"""Plots. Each draws on `ax=` or on a new figure, and returns the axes."""

from planners.app.plots.axes import save_plot
from planners.app.plots.convergence import plot_convergence
from planners.app.plots.learning import plot_learning
from planners.app.plots.maps import plot_map, plot_mistakes, plot_values, plot_visits
from planners.app.plots.surface import plot_surface, save_sweeps_gif

__all__ = [
    "plot_convergence",
    "plot_learning",
    "plot_map",
    "plot_mistakes",
    "plot_surface",
    "plot_values",
    "plot_visits",
    "save_plot",
    "save_sweeps_gif",
]
