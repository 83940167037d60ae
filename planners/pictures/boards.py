"""The map of a problem, for our environments and for Gymnasium's gridworlds alike."""

from dataclasses import replace

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv
from numpy.typing import NDArray

from gridmdp_envs.model import MDP
from gridmdp_envs.rendering import Board, Look
from gridmdp_envs.sources.wrappers import model_source
from planners.solvers.problem import Problem, as_mdp

_LOOKS = {"S": Look.START, "G": Look.GOAL, "H": Look.HOLE, "C": Look.CLIFF}
_MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def board_of(problem: Problem) -> Board | None:
    """The problem's map, or `None` if its states are not cells, as in Taxi or a bare `MDP`."""
    if isinstance(problem, MDP):
        return None
    source = model_source(problem)
    if isinstance(source, FrozenLakeEnv):
        return _toy_board(problem, np.char.replace(np.asarray(source.desc, str), "F", "."))
    if isinstance(source, CliffWalkingEnv):
        symbols = np.where(source._cliff, "C", ".")
        symbols.flat[[int(source.start_state_index), -1]] = "S", "G"
        return _toy_board(problem, symbols)
    board = getattr(source, "board", None)
    return replace(board, live=source.mdp.live) if isinstance(board, Board) else None


def required_board(problem: Problem, purpose: str) -> Board:
    """The problem's map, or an error that says that `purpose` needs one."""
    board = board_of(problem)
    if board is None:
        hint = "; for the MDP of a gridworld, pass its environment" if isinstance(problem, MDP) else ""
        raise ValueError(
            f"{purpose} needs a map with one state for each cell, and this problem has none{hint}"
        )
    return board


def _toy_board(problem: Problem, symbols: NDArray[np.str_]) -> Board:
    looks = np.select([symbols == symbol for symbol in _LOOKS], list(_LOOKS.values()), Look.FLOOR)
    names = as_mdp(problem, gamma=1).action_names or ()
    return Board(looks.astype(np.uint8), symbols, np.array([_MOVES[name] for name in names]))
