"""The explorer's buttons and sliders."""

import pygame
from pygame_gui import UIManager
from pygame_gui.elements import UIButton, UIHorizontalSlider

from gridmdp_envs.rendering import colours
from gridmdp_envs.rendering.drawing import lettering, place
from planners.app.explorer.sandbox import Dial

HEIGHT = 68
_DECIMALS = 3


def _hex(colour: colours.Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


_FLAT = {"shape": "rounded_rectangle", "shape_corner_radius": "6", "border_width": "0", "shadow_width": "0"}
_BUTTON = {
    "colours": {"normal_bg": _hex(colours.AGENT)}
    | {f"{state}_bg": _hex(colours.TRAIL) for state in ("hovered", "active", "selected")}
    | {f"{state}_text": _hex(colours.PAPER) for state in ("normal", "hovered", "active", "selected")},
    "misc": _FLAT,
}
_THEME = {
    "button": _BUTTON,
    "horizontal_slider.#sliding_button": _BUTTON,
    "horizontal_slider": {
        "colours": {"dark_bg": _hex(colours.FLOOR)},
        "misc": _FLAT | {"enable_arrow_buttons": "0"},
    },
}


class Controls:
    """The bar along the top of the window."""

    def __init__(self, size: tuple[int, int], margin: int, dials: dict[str, Dial]) -> None:
        self.manager = UIManager(size, _THEME, enable_live_theme_updates=False)
        self.step, self.run, self.reset = (
            UIButton(pygame.Rect(margin + 92 * index, 18, 84, 36), label, self.manager)
            for index, label in enumerate(("Step", "Run", "Reset"))
        )
        self._dials, self.sliders = dials, {}
        for index, (name, dial) in enumerate(dials.items()):
            rect = pygame.Rect(size[0] - margin - 240 - 266 * (2 - index), 36, 240, 18)
            limits = float(dial.low), float(dial.high)
            self.sliders[name] = UIHorizontalSlider(rect, float(dial.start), limits, self.manager)
        self.values = {name: dial.start for name, dial in dials.items()}

    def moved(self, slider: UIHorizontalSlider, position: float) -> tuple[str, float]:
        """The dial that a slider stands for, and its new value as it is shown."""
        name = next(name for name, known in self.sliders.items() if known is slider)
        self.values[name] = round(position, _DECIMALS) + 0.0
        return name, self.values[name]

    def draw(self, screen: pygame.Surface, seconds: float, running: bool) -> None:
        """Let the widgets follow the mouse, and draw them with their values."""
        self.run.set_text("Pause" if running else "Run")
        self.manager.update(seconds)
        self.manager.draw_ui(screen)
        for name, slider in self.sliders.items():
            left, top, width, _ = slider.rect
            place(screen, lettering(self._dials[name].label, 14, colours.MUTED), bottomleft=(left, top - 3))
            place(screen, lettering(f"{self.values[name]:.12g}", 14), bottomright=(left + width, top - 3))
