"""The explorer's window: its layout, and what each event does."""

from collections.abc import Callable
from threading import Thread

import numpy as np
import pygame
import pygame_gui

from gridmdp_envs.rendering import colours
from gridmdp_envs.rendering.backdrop import Placement
from gridmdp_envs.rendering.drawing import lettering, place
from planners.app.explorer import controls, panel
from planners.app.explorer.backup import worked_backup
from planners.app.explorer.sandbox import Sandbox
from planners.pictures.routes import futility_note
from planners.solvers.policy_iteration import policy_iteration
from planners.solvers.value_iteration import value_iteration

_WIDTH, _MARGIN, _LINE, _TALLEST = 1120, controls.MARGIN, 23, 720
_LEAST_ZOOM = 0.5  # a smaller window shows only a part
_FPS, _SECONDS_A_STEP = 30, 0.15
_KEYS = "Space steps, Enter runs, R resets, Esc quits."
_EDITS = "Click a cell to turn it into a wall, a pit, a goal or floor. Right-click to move the start."


class Explorer:
    """Two panels under a bar of controls, above the backup of the cell under the mouse."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.running, self.message = sandbox, False, ""
        self.panels = [
            panel.Panel("Value iteration", value_iteration, sandbox),
            panel.Panel("Policy iteration", policy_iteration, sandbox),
        ]
        self.scale = panel.colour_scale(sandbox)
        self._notes_height = (sandbox.mdp.n_actions + 1) * _LINE + _MARGIN
        around = controls.HEIGHT + panel.HEADING + panel.FOOTER + self._notes_height
        at = Placement.fitted(sandbox.board, (_WIDTH - 3 * _MARGIN) // 2, _TALLEST - around)
        self._usual_height = around + at.rect.height
        pygame.display.init()
        pygame.font.init()
        pygame.display.set_caption("GridMDP explorer")
        self._lay_out(pygame.display.set_mode((_WIDTH, self._usual_height), pygame.RESIZABLE))
        self._mouse, self._since_step, self._stale = (-1, -1), 0.0, True
        self._retired: list[Thread] = []

    def run(self) -> None:
        """Draw frames until the window is closed."""
        clock = pygame.Clock()
        try:
            while self.tick(clock.tick(_FPS) / 1000):
                pass
        finally:
            self.close()

    def tick(self, seconds: float) -> bool:
        """Handle the waiting events and draw a frame. Returns whether the window is still wanted."""
        turned: dict[str, float] = {}  # a drag sends many events, of which the last counts
        for event in pygame.event.get():
            typing, key = self.controls.typing, event.key if event.type == pygame.KEYDOWN else None
            self.controls.manager.process_events(event)
            if event.type == pygame.QUIT or (key == pygame.K_ESCAPE and not typing):
                return False
            if typing and key is not None:
                self._leave_box(typing, key)
            elif event.type == pygame_gui.UI_HORIZONTAL_SLIDER_MOVED:
                turned.update([self.controls.moved(event.ui_element, event.value)])
            else:
                self._handle(event)
        for name, value in turned.items():
            if value != self.sandbox.dials[name].value:
                self._edit(self.sandbox.turn, name, value)
                self.controls.show(name, move_slider=False)
        for name, text in self.controls.typed().items():
            self._edit(self._enter, name, text)
            self.controls.show(name)
        if (screen := pygame.display.get_surface()) and screen.size != self._canvas.size:
            self._lay_out(screen)
        self._advance(seconds)
        self.screen.blit(self._canvas)
        self._draw_notes()
        self.controls.draw(self.screen, seconds, self.running)
        pygame.display.flip()
        return True

    def hovered(self) -> tuple[panel.Panel, int] | None:
        """The panel and cell under the mouse."""
        for side in self.panels:
            if (cell := side.at.cell_at(self._mouse)) is not None:
                return side, cell
        return None

    def close(self) -> None:
        """Close the window and end the planners' threads."""
        self._restart()
        pygame.quit()
        for thread in self._retired:
            thread.join()

    def _lay_out(self, screen: pygame.Surface) -> None:
        """Fit everything to the window: text grows with it, and the maps take the room that is left."""
        self.screen, self._stale = screen, True
        zoom = self._zoom = max(min(screen.width / _WIDTH, screen.height / self._usual_height), _LEAST_ZOOM)
        width, height = np.maximum(
            screen.size, [round(_WIDTH * zoom), round(self._usual_height * zoom)]
        ).tolist()
        margin, top, below = (
            round(length * zoom) for length in (_MARGIN, controls.HEIGHT, self._notes_height)
        )
        half = (width - 3 * margin) // 2
        for side, left in zip(self.panels, (margin, half + 2 * margin), strict=True):
            side.fit(pygame.Rect(left, top, half, height - top - below), zoom)
        self._notes = pygame.Rect(0, height - below, width, below)
        self.controls = controls.Controls((width, height), zoom, self.sandbox)
        self._canvas = pygame.Surface(screen.size)
        self._canvas.fill(colours.PAPER)
        self._canvas.fill(colours.FLOOR, self._notes)

    def _leave_box(self, name: str, key: int) -> None:
        """Enter leaves a box with what was typed, and Esc with what it held."""
        if key in (pygame.K_RETURN, pygame.K_KP_ENTER, pygame.K_ESCAPE):
            self.controls.manager.set_focus_set(None)
        if key == pygame.K_ESCAPE:
            self.controls.show(name)

    def _enter(self, name: str, text: str) -> None:
        try:
            value = float(text)
        except ValueError:
            raise ValueError(f"{self.sandbox.dials[name].label} must be a number, not {text!r}") from None
        self.sandbox.turn(name, value)

    def _handle(self, event: pygame.Event) -> None:
        button = event.ui_element if event.type == pygame_gui.UI_BUTTON_PRESSED else None
        key = event.key if event.type == pygame.KEYDOWN else None
        if button is self.controls.step or key == pygame.K_SPACE:
            self.running = False
            for side in self.panels:
                side.stepper.owed += 1
            self._stale = True
        elif button is self.controls.run or key == pygame.K_RETURN:
            self.running, self._stale = not self.running, True
        elif button is self.controls.reset or key == pygame.K_r:
            self.running = False
            self._restart()
        elif event.type == pygame.MOUSEMOTION:
            self._mouse, self.message = event.pos, ""
        elif event.type == pygame.MOUSEBUTTONDOWN:
            self._mouse = event.pos
            edits = {pygame.BUTTON_LEFT: self.sandbox.cycle, pygame.BUTTON_RIGHT: self.sandbox.move_start}
            if event.button in edits and (under := self.hovered()):
                self._edit(edits[event.button], under[1])

    def _edit(self, change: Callable[..., None], *arguments: object) -> None:
        try:
            change(*arguments)
        except ValueError as error:
            self.message = str(error)
        else:
            self.scale = panel.colour_scale(self.sandbox)
            self._restart()

    def _restart(self) -> None:
        threads = [*self._retired, *(side.stepper.thread for side in self.panels)]
        for side in self.panels:
            side.reset()
        self._retired = [thread for thread in threads if thread.is_alive()]
        self.message, self._stale = "", True

    def _advance(self, seconds: float) -> None:
        self._since_step += seconds
        due = self.running and self._since_step >= _SECONDS_A_STEP
        self._since_step *= not due
        for side in self.panels:
            stepper = side.stepper
            if due:  # the pace rises, since the first iterations are the ones worth seeing
                stepper.owed = 1 + (stepper.snapshot.iteration // 15 if stepper.snapshot else 0)
            self._stale |= stepper.catch_up()
        if self._stale:
            for side in self.panels:
                side.draw(self._canvas, self.scale)
        self._stale = False

    def _draw_notes(self) -> None:
        mdp, under = self.sandbox.mdp, self.hovered()

        def write(text: str, line: int, left: int = _MARGIN, colour: colours.Colour = colours.INK) -> None:
            zoom = self._zoom
            words = lettering(
                text, round(17 * zoom), colour, round(self._notes.width - (_MARGIN + left) * zoom)
            )
            place(
                self.screen, words, midleft=(left * zoom, self._notes.top + (_MARGIN + line * _LINE) * zoom)
            )

        if self.message:
            write(self.message, 0, colour=colours.RED)
        elif under is None:
            hints = [
                "Point at a cell to see its backup worked out.",
                *[_EDITS] * self.sandbox.editable,
                _KEYS,
            ]
            for line, hint in enumerate(hints):
                write(hint, line)
            write(futility_note(mdp), len(hints), colour=colours.RED)
        elif not self.sandbox.board.acting()[under[1]]:
            write(f"No action is ever taken in cell {divmod(under[1], self.sandbox.board.width)}.", 0)
        else:
            side, cell = under
            state = int(self.sandbox.board.representative[cell])
            for other in self.panels:
                frame = pygame.Rect((0, 0), (other.at.side + 2,) * 2).move_to(center=other.at.centre(cell))
                pygame.draw.rect(self.screen, colours.INK, frame, 3 if other is side else 1)
            lines = worked_backup(mdp, side.values, state)
            best = max(line.value for line in lines)
            write(
                f"{side.title}, {mdp.state_name(state)}: each action is worth the sum of"
                f" probability × (reward + gamma × next value), and the best gives {best:.4g}.",
                0,
            )
            for number, (action, value, working) in enumerate(lines, start=1):
                is_best = value == best or best - value <= 1e-9 * abs(best) < float("inf")
                colour = colours.AGENT if is_best else colours.INK
                write(f"{'▶' * is_best}", number, colour=colour)
                write(action, number, _MARGIN + 20, colour)
                write(f"{value:.4g}", number, _MARGIN + 125, colour)
                write(f"=  {working}", number, _MARGIN + 225, colour)
