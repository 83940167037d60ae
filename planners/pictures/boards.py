"""The map of a problem, where a picture needs one."""

from gridmdp_envs.rendering import Board
from planners.solvers.problem import Problem, adapt


def required_board(problem: Problem, purpose: str) -> Board:
    """The problem's map, or an error that says that `purpose` needs one."""
    adapter = adapt(problem)
    if adapter.board is None:
        hint = "; for the MDP of a gridworld, pass its environment" if adapter.env is None else ""
        raise ValueError(f"{purpose} needs a map, and this problem has none{hint}")
    return adapter.board
