"""A window in which value iteration and policy iteration solve a map that you edit."""

import gymnasium as gym

from gridmdp_envs.rendering.window import IS_CE, require_display
from planners.app.explorer.sandbox import Sandbox
from planners.solvers.problem import Problem


def explore(problem: Problem | None = None, *, gamma: float | None = None) -> None:
    """Step through value and policy iteration in a window, on a map that you edit, until it is closed.

    It needs a display and pygame-ce. On another package's map, or where `reward=`, a wrapper or a subclass
    changes ours, only gamma can change. The cells of a family of maps cannot be edited.

    Args:
        problem: A gridworld, by default `GridMDP-v0`. It may have up to 16,384 cells, counting those of
            every map and inventory.
        gamma: The discount to begin with, in place of the problem's own.
    """
    if not IS_CE:
        raise RuntimeError(
            "the explorer's controls need pygame-ce, and plain pygame has been installed over it."
            " Run: pip uninstall -y pygame; pip install --force-reinstall pygame-ce"
        )
    from planners.app.explorer.window import Explorer

    sandbox = Sandbox(gym.make("GridMDP-v0") if problem is None else problem, gamma)
    require_display()
    Explorer(sandbox).run()
