"""Boards and renderers from rows of text."""

import numpy as np

from gridmdp_envs.rendering import Board, Look, Renderer

LOOKS = dict(zip(".#SGPHXCA", Look, strict=False))
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
UP, DOWN, LEFT, RIGHT = range(4)


def board(*rows, **extras):
    looks = np.array([[LOOKS.get(symbol, Look.CUSTOM) for symbol in row] for row in rows], np.uint8)
    return Board(looks, np.array([list(row) for row in rows]), MOVES, **extras)


def started(*rows, mode="rgb_array", state=0, **extras):
    renderer = Renderer(board(*rows, **extras), mode, fps=1000)
    renderer.begin(state)
    return renderer


def where(frame, colour):
    """The rows and columns of the pixels of one colour."""
    return np.nonzero((frame == colour).all(axis=-1))
