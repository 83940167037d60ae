"""The explorer's buttons, sliders and boxes."""

from math import floor, log10

import pygame
from pygame_gui import UIManager
from pygame_gui.elements import UIButton, UIHorizontalSlider, UITextEntryLine

from gridmdp_envs.rendering import colours
from gridmdp_envs.rendering.drawing import lettering, place
from planners.app.explorer.sandbox import Sandbox

HEIGHT, MARGIN = 72, 20  # like all the explorer's lengths, in pixels at a zoom of 1


def _hex(colour: colours.Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


_FLAT = {"shape": "rounded_rectangle", "shape_corner_radius": "6", "border_width": "0", "shadow_width": "0"}
_BUTTON = {
    "colours": {"normal_bg": _hex(colours.AGENT)}
    | {f"{state}_bg": _hex(colours.TRAIL) for state in ("hovered", "active", "selected")}
    | {f"{state}_text": _hex(colours.PAPER) for state in ("normal", "hovered", "active", "selected")},
    "misc": _FLAT,
}
_SLIDER = {"colours": {"dark_bg": _hex(colours.FLOOR)}, "misc": _FLAT | {"enable_arrow_buttons": "0"}}
_BOX = {
    "colours": {"dark_bg": _hex(colours.PAPER), "selected_bg": _hex(colours.TRAIL)}
    | {"normal_border": _hex(colours.MUTED)}
    | {part: _hex(colours.INK) for part in ("normal_text", "selected_text", "text_cursor")},
    "misc": _FLAT | {"border_width": "1", "padding": "6,0"},
}


class Controls:
    """The bar along the top of the window. Each dial has a slider, and a box to type its exact value in."""

    def __init__(self, size: tuple[int, int], zoom: float, sandbox: Sandbox) -> None:
        def zoomed(*lengths: float) -> pygame.Rect:
            return pygame.Rect([round(length * zoom) for length in lengths])

        self._sandbox, self._type_size = sandbox, round(18 * zoom)
        font = {"font": {"name": "noto_sans", "size": str(self._type_size)}}
        theme = {
            "button": _BUTTON | font,
            "horizontal_slider.#sliding_button": _BUTTON,
            "horizontal_slider": _SLIDER,
            "text_entry_line": _BOX | font,
        }
        self.manager = UIManager(size, theme, enable_live_theme_updates=False)
        self.step, self.run, self.reset = (
            UIButton(zoomed(MARGIN + 92 * index, 16, 84, 42), label, self.manager)
            for index, label in enumerate(("Step", "Run", "Reset"))
        )
        self.sliders, self.boxes = dict[str, UIHorizontalSlider](), dict[str, UITextEntryLine]()
        for index, (name, dial) in enumerate(sandbox.dials.items()):
            left = size[0] / zoom - MARGIN - 240 - 266 * (2 - index)
            limits = float(dial.low), float(dial.high)
            self.sliders[name] = UIHorizontalSlider(
                zoomed(left, 44, 240, 18), limits[0], limits, self.manager
            )
            self.boxes[name] = UITextEntryLine(zoomed(left + 130, 8, 110, 32), self.manager)
            self.show(name)

    @property
    def typing(self) -> str | None:
        """The dial whose box has the keyboard."""
        return next((name for name, box in self.boxes.items() if box.is_focused), None)

    def moved(self, slider: UIHorizontalSlider, position: float) -> tuple[str, float]:
        """The dial that a slider stands for, and the round number nearest its position."""
        name = next(name for name, known in self.sliders.items() if known is slider)
        return name, round(position, 2 - floor(log10(self._sandbox.dials[name].high))) + 0.0

    def typed(self) -> dict[str, str]:
        """By dial, the text of each box that has been changed and then left."""
        texts = {name: box.get_text() for name, box in self.boxes.items() if not box.is_focused}
        return {name: text for name, text in texts.items() if text != self._text(name)}

    def show(self, name: str, move_slider: bool = True) -> None:
        """Put the value that a dial has into its box, and its slider as near as it goes."""
        self.boxes[name].set_text(self._text(name))
        if move_slider:
            self.sliders[name].set_current_value(self._sandbox.dials[name].value, warn=False)

    def draw(self, screen: pygame.Surface, seconds: float, running: bool) -> None:
        """Let the widgets follow the mouse, and draw them with their labels."""
        self.run.set_text("Pause" if running else "Run")
        self.manager.update(seconds)
        self.manager.draw_ui(screen)
        for name, slider in self.sliders.items():
            label = lettering(self._sandbox.dials[name].label, self._type_size)
            place(screen, label, midleft=(slider.rect.left, self.boxes[name].rect.centery))

    def _text(self, name: str) -> str:
        return f"{self._sandbox.dials[name].value:.15g}"
