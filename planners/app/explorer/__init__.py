"""A window in which value iteration and policy iteration solve a map that you edit."""

import gymnasium as gym

from gridmdp_envs.rendering.window import IS_CE, require_display
from planners.app.explorer.sandbox import Sandbox
from planners.solvers.problem import Problem


def explore(problem: Problem | None = None, *, gamma: float | None = None) -> None:
    """Open the explorer on a gridworld, by default `GridMDP-v0`, and return when it is closed."""
    if not IS_CE:
        raise RuntimeError(
            "the explorer's controls need pygame-ce, and plain pygame has been installed over it."
            " Run: pip uninstall -y pygame; pip install --force-reinstall pygame-ce"
        )
    from planners.app.explorer.window import Explorer

    sandbox = Sandbox(gym.make("GridMDP-v0") if problem is None else problem, gamma)
    require_display()
    Explorer(sandbox).run()
