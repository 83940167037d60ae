"""`plot_map`, under the name by which an example of 0.1.0 imports it."""

from planners.pictures.plots import plot_map

__all__ = ["plot_map"]
