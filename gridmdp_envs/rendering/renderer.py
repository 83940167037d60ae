"""`Renderer`: follows an episode and shows it in one of Gymnasium's render modes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.notebook import InlineWindow, Text, in_notebook
from gridmdp_envs.rendering.board import Board
from gridmdp_envs.rendering.colours import Pixels
from gridmdp_envs.rendering.episode import Episode
from gridmdp_envs.rendering.layers import Layers
from gridmdp_envs.rendering.text import printable, scene_text

if TYPE_CHECKING:
    from gridmdp_envs.rendering.frames import Frames
    from gridmdp_envs.rendering.window import Window

MODES = ("human", "rgb_array", "ansi")


class Renderer:
    """Draws a map with the agent on it. An environment keeps its own as `env.unwrapped.renderer`.

    Attributes:
        board: The map, or `None` for a model that has none.
        mode: `"human"`, `"rgb_array"` or `"ansi"`.
        fps: Frames a second in the window.
        layers: What `overlay` last set, for the map and the inventory that were last drawn.
        note: Text of your own, shown under the status line.
    """

    def __init__(
        self,
        board: Board | None,
        mode: str,
        fps: float,
        name: Callable[[int], str] = "state {}".format,
        painter: Callable[[int, str], Any] | None = None,
    ) -> None:
        if mode not in MODES:
            raise ValueError(f"render_mode must be one of {', '.join(MODES)}, not {mode!r}")
        self.board, self.mode, self.fps = board, mode, fps
        self.layers, self.episode, self.note = Layers(), Episode(), ""
        self._name = name  # of a state, to show where there is no map
        self._painter = painter  # of a state in a mode: the pictures of the environment that was tabulated
        self._overlay: dict[str, ArrayLike] = {}
        self._shown = board  # as the agent last saw it
        self._frames: Frames | None = None
        self._window: Window | InlineWindow | None = None

    def overlay(
        self,
        *,
        values: ArrayLike | None = None,
        policy: ArrayLike | None = None,
        visits: ArrayLike | None = None,
        mistakes: ArrayLike | None = None,
    ) -> None:
        """Show these layers under the agent, in place of any earlier ones. See `Layers.on`."""
        named = {"values": values, "policy": policy, "visits": visits, "mistakes": mistakes}
        given = {name: layer for name, layer in named.items() if layer is not None}
        if self._shown is not None:
            self.layers = Layers.on(self._shown, **given)
            if self._shown.scenes is not None:
                self._overlay = {name: np.array(layer, float) for name, layer in given.items()}
        elif given:
            raise ValueError("this problem has no map to draw layers on")
        self._frames = None

    def begin(self, state: int) -> None:
        """Start an episode in `state`."""
        self.episode = Episode(int(state))

    def record(self, action: int, next_state: int, reward: float, terminated: bool, slipped: bool) -> None:
        """Note one step."""
        self.episode.record(action, next_state, reward, terminated, slipped)

    def render(self) -> Pixels | str | None:
        """A new `(height, width, 3)` array, or text, or nothing once the window is up to date."""
        if self.mode == "ansi":
            return Text(self._painted("ansi") or self.text())
        if self.mode == "rgb_array":
            return self.frame() if (picture := self._painted("rgb_array")) is None else picture
        from gridmdp_envs.rendering.window import Window

        self._window = self._window or (InlineWindow() if in_notebook() else Window("GridMDP"))
        if not self._window.dismissed:
            self._window.show(self.frame())
            self._window.wait(1 / self.fps)
        return None

    def frame(self, scene: Pixels | None = None) -> Pixels:
        """The picture as a new array, whatever the mode. `scene` stands in for the map."""
        from gridmdp_envs.rendering.frames import Frames, name_card, with_status

        scene = self._painted("rgb_array") if scene is None else scene
        if scene is None and (board := self._follow()) is not None:
            self._frames = self._frames or Frames(board, self.layers)
            return self._frames.draw(self.episode, self.note)
        return with_status(name_card(self._where()) if scene is None else scene, self.episode, self.note)

    def text(self, scene: str | None = None) -> str:
        """The same as text: the layers, the map with the agent and its route, and the status."""
        board = self._follow()
        if scene is None:
            scene = self._where() if board is None else scene_text(board, self.layers, self.episode)
        status = (self.episode.status(), self.episode.event(), board.caption if board else "", self.note)
        return Text(scene.rstrip("\n") + f"\n{'   '.join(filter(None, status))}\n")

    def _follow(self) -> Board | None:
        """The board with the agent's map and inventory. The layers change with it."""
        if self._shown is not None:
            board = self._shown.seen_from(self.episode.state)
            if board.showing != self._shown.showing:
                self._shown, self.layers, self._frames = board, Layers.on(board, **self._overlay), None
        return self._shown

    def _painted(self, mode: str) -> Any:
        """The original's own picture, unless there are layers, which only our map can show."""
        has_layers = any(layer is not None for layer in vars(self.layers).values())
        if self._painter is None or has_layers or self.episode.state is None:
            return None
        return self._painter(self.episode.state, mode)

    def _where(self) -> str:
        return "" if self.episode.state is None else printable(self._name(self.episode.state))

    def close(self) -> None:
        """Close the window and free the pictures. Rendering again brings them back."""
        if self._window is not None:
            self._window.close()
        self._frames = self._window = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_frames": None, "_window": None}
