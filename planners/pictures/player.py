"""Frames as HTML with a slider. The page holds them all, so it needs no kernel and no network."""

from collections.abc import Iterable
from html import escape

import numpy as np

from gridmdp_envs.notebook import png
from gridmdp_envs.rendering.colours import Pixels

_WHOLE_EVERY = 20  # the frames between hold only what has changed, and are stacked on the last whole one

# A hidden pixel at the end of the player runs this as it loads, so each player finds its own parts.
_SCRIPT = """
const player = this.parentNode, frames = [...player.firstElementChild.children];
const [back, toggle, forward] = player.querySelectorAll('button'), slider = player.querySelector('input');
const {fps, wholeEvery, autoplay} = player.dataset, last = frames.length - 1;
let timer = null;
const show = at => {
  slider.value = at;
  at = +slider.value;
  frames.forEach((frame, k) => frame.style.display = at - at % wholeEvery <= k && k <= at ? 'block' : 'none');
};
const pause = () => { clearInterval(timer); timer = null; toggle.textContent = 'Play'; };
const play = () => {
  if (+slider.value === last) show(0);
  toggle.textContent = 'Pause';
  timer = setInterval(() => { show(+slider.value + 1); if (+slider.value === last) pause(); }, 1000 / fps);
};
toggle.onclick = () => timer ? pause() : play();
back.onclick = () => { pause(); show(+slider.value - 1); };
forward.onclick = () => { pause(); show(+slider.value + 1); };
slider.oninput = () => { pause(); show(slider.value); };
slider.onkeydown = event => event.stopPropagation();
if (autoplay === 'True') play();
"""


class Animation:
    """Frames that a notebook displays with a slider and a button to play them.

    Attributes:
        html: The whole player, to put in any web page.
        n_frames: The number of frames.
    """

    def __init__(self, frames: Iterable[Pixels], fps: float, autoplay: bool) -> None:
        images, before = list[str](), None
        for number, frame in enumerate(frames):
            shown = png(frame if before is None or number % _WHOLE_EVERY == 0 else _changes(before, frame))
            style = f"grid-area:1/1;max-width:100%;margin:0;display:{'none' if number else 'block'}"
            images.append(f'<img alt="frame {number}" style="{style}" src="data:image/png;base64,{shown}">')
            before = frame
        self.n_frames = len(images)
        self.html = (
            f'<div style="display:inline-block" data-fps="{float(fps)}" data-whole-every="{_WHOLE_EVERY}"'
            f' data-autoplay="{autoplay}"><div style="display:grid">{"".join(images)}</div>'
            '<div style="display:flex;gap:6px;padding:6px 16px"><button>Back</button>'
            '<button style="width:5em">Play</button><button>Next</button>'
            f'<input type="range" aria-label="frame" min="0" max="{self.n_frames - 1}" value="0"'
            ' autocomplete="off" style="flex:1"></div>'
            f'<img alt="" style="display:none" onload="{escape(" ".join(_SCRIPT.split()))}"'
            f' src="data:image/png;base64,{png(np.zeros((1, 1, 3), np.uint8))}"></div>'
        )

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"Animation(n_frames={self.n_frames})"


def _changes(before: Pixels, frame: Pixels) -> Pixels:
    """`frame`, clear wherever it repeats the one before."""
    changed = (frame != before).any(axis=-1, keepdims=True)
    return np.where(changed, np.dstack([frame, np.full(changed.shape, 255, np.uint8)]), np.uint8(0))
