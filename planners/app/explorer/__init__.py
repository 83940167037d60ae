"""A window in which value iteration and policy iteration solve a map that you edit."""

from planners.app.explorer.window import explore

__all__ = ["explore"]
