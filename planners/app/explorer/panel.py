"""One planner's half of the window."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pygame

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.rendering import Layers, colours
from gridmdp_envs.rendering.backdrop import Placement, draw_map, draw_scale
from gridmdp_envs.rendering.colours import Heat
from gridmdp_envs.rendering.drawing import lettering, place
from planners.app.explorer.sandbox import Sandbox
from planners.app.explorer.stepper import Stepper
from planners.solvers.results import Snapshot, Solution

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

    @property
    def _shown(self) -> Solution | Snapshot | None:
        outcome = self.stepper.outcome
        return outcome if isinstance(outcome, Solution) else self.stepper.snapshot

    @property
    def values(self) -> Floats:
        """`(S,)`, those of the iteration on show."""
        return np.zeros(self._sandbox.mdp.n_states) if self._shown is None else self._shown.values

    @property
    def heat(self) -> Heat:
        """The values, on a scale of their own."""
        heat = Heat.of(self._sandbox.board, Layers.on(self._sandbox.board, values=self.values))
        assert heat is not None
        return heat

    def draw(self, canvas: pygame.Surface, heat: Heat) -> None:
        """Redraw the panel, with its values coloured as in `heat`."""
        board, area = self._sandbox.board, self._area
        layers = Layers.on(board, values=self.values, policy=self._shown.policy if self._shown else None)
        canvas.fill(colours.PAPER, area)
        draw_map(canvas, self.at, board, layers, heat)
        scale_right = max(self.at.rect.right, area.centerx + 130)
        draw_scale(canvas, heat, scale_right, self.at.rect.bottom + FOOTER // 2)
        title = ", ".join(filter(None, (self.title, board.caption)))
        place(canvas, lettering(title, 19, room=area.width), midtop=area.midtop)
        colour = colours.RED if isinstance(self.stepper.outcome, Exception) else colours.MUTED
        place(
            canvas, lettering(self.progress(), 13, colour, area.width), midtop=(area.centerx, area.top + 26)
        )


def draw_panels(canvas: pygame.Surface, panels: Sequence[Panel]) -> None:
    """Redraw `panels` on one colour scale, so that equal values look alike."""
    heats = [panel.heat for panel in panels]
    low, high = min(heat.low for heat in heats), max(heat.high for heat in heats)
    clipped = any(heat.clipped for heat in heats)
    for panel, heat in zip(panels, heats, strict=True):
        panel.draw(canvas, replace(heat, low=low, high=high, clipped=clipped))
