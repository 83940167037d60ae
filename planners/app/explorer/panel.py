"""One planner's half of the window."""

from collections.abc import Callable
from contextlib import suppress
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
from planners.scoring.optimum import optimum
from planners.solvers.results import ConvergenceError, Snapshot, Solution

HEADING, FOOTER = 56, 30
_LARGEST_CELL = 150
_STEPS_IN_SCALE = 20  # an infinite value counts as so many of the largest reward


class Panel:
    """A planner's values and policy on the map, with its progress above them."""

    def __init__(self, title: str, planner: Callable[..., Solution], sandbox: Sandbox) -> None:
        self.title, self._planner, self._sandbox = title, planner, sandbox
        self.stepper = Stepper(planner, sandbox.mdp)

    def fit(self, area: pygame.Rect, zoom: float) -> None:
        """Fill `area`, with text `zoom` times its usual size."""
        self._area, self._zoom = area, zoom
        height = area.height - round((HEADING + FOOTER) * zoom)
        self.at = Placement.fitted(self._sandbox.board, area.width, height, round(_LARGEST_CELL * zoom))
        self.at.rect.midtop = area.centerx, area.top + round(HEADING * zoom)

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

    def draw(self, canvas: pygame.Surface, scale: Heat) -> None:
        """Redraw the panel. A value beyond `scale` has the colour of its end."""
        board, area, zoom = self._sandbox.board, self._area, self._zoom
        layers = Layers.on(board, values=self.values, policy=self._shown.policy if self._shown else None)
        assert layers.values is not None
        is_below = layers.values < scale.low - 1e-3 * (scale.high - scale.low)
        heat = replace(
            scale, numbers=layers.values, clipped=bool((is_below & np.isfinite(layers.values)).any())
        )
        canvas.fill(colours.PAPER, area)
        draw_map(canvas, self.at, board, layers, heat)
        key = pygame.Surface((400, 22))
        key.fill(colours.PAPER)
        left = max(draw_scale(key, heat, 400, 11), 0)
        key = pygame.transform.smoothscale_by(key.subsurface(left, 0, 400 - left, 22), 1.25 * zoom)
        place(canvas, key, midtop=self.at.rect.midbottom)
        title = ", ".join(filter(None, (self.title, board.caption)))
        place(canvas, lettering(title, round(23 * zoom), room=area.width), midtop=area.midtop)
        colour = colours.RED if isinstance(self.stepper.outcome, Exception) else colours.INK
        progress = lettering(self.progress(), round(17 * zoom), colour, area.width)
        place(canvas, progress, midtop=(area.centerx, area.top + 30 * zoom))


def colour_scale(sandbox: Sandbox) -> Heat:
    """The one scale of both panels and all iterations: from 0, where they start, to the optimal values."""
    mdp, board = sandbox.mdp, sandbox.board
    far = _STEPS_IN_SCALE * mdp.extent.largest_reward
    values = _STEPS_IN_SCALE * mdp.R.max(axis=1)
    with suppress(ConvergenceError, ValueError):  # the panels will say why there is no optimum
        values = np.nan_to_num(optimum(mdp).values, posinf=far, neginf=-far)
    heat = Heat.of(board, Layers.on(board, values=values))
    assert heat is not None
    high = max(heat.high, 0.0)
    can_lose = (mdp.R[mdp.available] < 0).any()  # then early iterations may be negative, whatever the optimum
    return replace(heat, low=min(heat.low, -high if can_lose else 0.0), high=high)
