"""Pictures and text of a map and an episode. pygame is loaded on first use."""

import os

from gridmdp_envs.rendering.board import Board, Look
from gridmdp_envs.rendering.layers import Layers
from gridmdp_envs.rendering.renderer import Renderer

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # or importing pygame prints a greeting

__all__ = ["Board", "Layers", "Look", "Renderer"]
