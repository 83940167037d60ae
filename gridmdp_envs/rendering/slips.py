"""Telling a slip from the move that was meant."""

from gridmdp_envs.model import MDP
from gridmdp_envs.rendering.board import Board, Look


def slipped(board: Board | None, mdp: MDP, state: int, action: int, next_state: int) -> bool:
    """Whether chance took a step to another cell than its move leads to. In doubt, it did not."""
    if board is None:
        return False
    table, row, board = mdp.outcomes, state * mdp.n_actions + action, board.seen_from(state)
    landings = set(board.cell_of(table.next_state[table.offsets[row] : table.offsets[row + 1]]).tolist())
    here, there = int(board.cell_of(state)), int(board.cell_of(next_state))
    if len(landings) == 1 or min(here, there) < 0 or board.looks.item(here) == Look.PORTAL:
        return False
    aim = _aim(board, here, action)
    if board.looks.item(aim) in (Look.CLIFF, Look.PORTAL):
        # The agent is sent on to a place that the board does not know, but that no other move explains.
        beside = {_aim(board, here, other) for other in range(mdp.n_actions)} - {here}
        return there in beside and not landings <= beside
    return there != (aim if aim in landings else here)  # a move that cannot land is a bump


def _aim(board: Board, cell: int, action: int) -> int:
    """Where a move leads if nothing is in the way. Wind presses along an edge; in calm, an edge stops it."""
    rows, columns = board.looks.shape
    row, column = divmod(cell, columns)
    move = board.moves[action]
    down, right = (move if board.wind is None else move + board.wind[row, column]).tolist()
    inside = min(max(row + down, 0), rows - 1), min(max(column + right, 0), columns - 1)
    stopped = board.wind is None and inside != (row + down, column + right)
    return cell if stopped else int(inside[0] * columns + inside[1])
