"""One planner's half of the window."""

from collections.abc import Callable

import numpy as np
import pygame

from gridmdp_envs.rendering import Layers, colours
from gridmdp_envs.rendering.backdrop import Placement, draw_map, draw_scale
from gridmdp_envs.rendering.colours import Heat
from gridmdp_envs.rendering.drawing import lettering, place
from planners.app.explorer.sandbox import Sandbox
from planners.app.explorer.stepper import Stepper
from planners.solvers.results import Solution

HEADING, FOOTER = 48, 26


class Panel:
    """A planner's values and policy on the map, with its progress above them."""

    def __init__(
        self, title: str, planner: Callable[..., Solution], sandbox: Sandbox, area: pygame.Rect
    ) -> None:
        self.title, self._planner, self._sandbox, self._area = title, planner, sandbox, area
        self.at = Placement.fitted(sandbox.board, area.width, area.height - HEADING - FOOTER)
        self.at.rect.midtop = area.centerx, area.top + HEADING
        self.stepper = Stepper(planner, sandbox.mdp)
        self.values = np.zeros(sandbox.mdp.n_states)

    def reset(self) -> None:
        """Start again, on the sandbox's present problem."""
        self.stepper.cancel()
        self.stepper = Stepper(self._planner, self._sandbox.mdp)

    def progress(self) -> str:
        """Where the planner is, in one line."""
        snapshot, outcome = self.stepper.snapshot, self.stepper.outcome
        if isinstance(outcome, Exception):
            return str(outcome)
        if isinstance(outcome, Solution):
            return (
                f"done at iteration {outcome.iterations}   start value {outcome.start_value:.6g}"
                f"   error bound {outcome.error_bound:.1e}"
            )
        if snapshot is None:
            return "starting ..." if self.stepper.owed else "iteration 0"
        return f"iteration {snapshot.iteration}   largest change {snapshot.change:.3g}"

    def draw(self, canvas: pygame.Surface) -> None:
        """Redraw the panel, and bring `values` up to date with it."""
        board, snapshot, outcome = self._sandbox.board, self.stepper.snapshot, self.stepper.outcome
        shown = outcome if isinstance(outcome, Solution) else snapshot
        self.values = np.zeros(board.looks.size) if shown is None else shown.values
        layers = Layers.on(board, values=self.values, policy=None if shown is None else shown.policy)
        heat, area = Heat.of(board, layers), self._area
        assert heat is not None
        canvas.fill(colours.PAPER, area)
        draw_map(canvas, self.at, board, layers, heat)
        scale_right = max(self.at.rect.right, area.centerx + 130)
        draw_scale(canvas, heat, scale_right, self.at.rect.bottom + FOOTER // 2)
        place(canvas, lettering(self.title, 19), midtop=area.midtop)
        colour = colours.RED if isinstance(outcome, Exception) else colours.MUTED
        place(
            canvas, lettering(self.progress(), 13, colour, area.width), midtop=(area.centerx, area.top + 26)
        )
