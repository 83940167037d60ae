"""Plots. Each draws on `ax=` or on a new figure, and returns the axes."""

from planners.pictures.plots.axes import save_plot
from planners.pictures.plots.convergence import plot_convergence
from planners.pictures.plots.learning import plot_learning
from planners.pictures.plots.maps import plot_map, plot_mistakes, plot_policy, plot_values, plot_visits
from planners.pictures.plots.surface import plot_surface, save_sweeps_gif
from planners.pictures.plots.triangles import plot_q

__all__ = [
    "plot_convergence",
    "plot_learning",
    "plot_map",
    "plot_mistakes",
    "plot_policy",
    "plot_q",
    "plot_surface",
    "plot_values",
    "plot_visits",
    "save_plot",
    "save_sweeps_gif",
]
