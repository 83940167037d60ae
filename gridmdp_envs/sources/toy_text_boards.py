"""The maps of Gymnasium's gridworlds."""

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

from gridmdp_envs.rendering import Board, Look

_LOOKS = {"S": Look.START, "G": Look.GOAL, "H": Look.HOLE, "C": Look.CLIFF}
_UP, _DOWN, _LEFT, _RIGHT = (-1, 0), (1, 0), (0, -1), (0, 1)


def board_of(source: object) -> Board | None:
    """The map of an unwrapped FrozenLake or CliffWalking, and `None` for anything else."""
    if isinstance(source, FrozenLakeEnv):
        symbols, moves = np.char.replace(np.asarray(source.desc, str), "F", "."), [_LEFT, _DOWN, _RIGHT, _UP]
    elif isinstance(source, CliffWalkingEnv):
        symbols, moves = np.full(source.shape, "."), [_UP, _RIGHT, _DOWN, _LEFT]
        symbols[-1] = ["S", *"C" * (source.shape[1] - 2), "G"]
    else:
        return None
    looks = np.select([symbols == symbol for symbol in _LOOKS], list(_LOOKS.values()), Look.FLOOR)
    return Board(looks.astype(np.uint8), symbols, np.array(moves))
