"""Pictures and text of a map and an episode. pygame is loaded on first use."""

import os

from gridmdp_envs.rendering.board import Board, Look
from gridmdp_envs.rendering.layers import Layers
from gridmdp_envs.rendering.renderer import Renderer

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # or importing pygame prints a greeting
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or, once it has drawn, a process would ignore SIGTERM

__all__ = ["Board", "Layers", "Look", "Renderer"]
