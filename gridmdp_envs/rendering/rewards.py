"""What each cell pays. It is read from the model, so it holds under `reward=` and wrappers too."""

import numpy as np

from gridmdp_envs.model.arrays import Floats, ranges
from gridmdp_envs.rendering.board import Board, Look


def cell_rewards(board: Board) -> Floats:
    """`(C,)`, the reward for entering a cell, or for leaving one that pays then.

    It is NaN where it is what most floor pays, or depends on the way in.
    """
    mdp, size = board.model, board.looks.size
    if mdp is None:
        return np.full(size, np.nan)
    table, states = mdp.outcomes, board.representative[board.acting()]
    rows = (states[:, None] * mdp.n_actions + np.arange(mdp.n_actions)).ravel()
    counts = table.offsets[rows + 1] - table.offsets[rows]
    outcomes = ranges(table.offsets[rows], counts)
    state, action = np.divmod(rows.repeat(counts), mdp.n_actions)
    origin, landing = board.cell_of(state), board.cell_of(table.next_state[outcomes])
    reward, moved = table.reward[outcomes], (landing != origin) & (landing >= 0)

    place = np.column_stack(np.divmod(origin, board.width))
    shift = np.column_stack(np.divmod(landing, board.width)) - place
    jumped = moved & ~(shift[:, None] == board.moves).all(axis=2).any(axis=1)
    sends = board.cells(Look.CLIFF, Look.PORTAL)
    pays_on_leaving = board.exits | (sends & (np.bincount(landing[moved], minlength=size) > 0))
    leaves = pays_on_leaving[origin]
    payer = np.where(leaves, origin, np.where(moved, landing, -1))
    if board.wind is None and sends.any():  # nobody lands on a cliff: the jump shows what it pays
        ahead = place + board.moves[np.minimum(action, len(board.moves) - 1)]
        aim = np.ravel_multi_index(tuple(ahead.T), board.looks.shape, mode="clip")
        payer = np.where(jumped & ~leaves, np.where(sends[aim], aim, -1), payer)
    elif board.cells(Look.CLIFF).any():  # in wind, a fall cannot be told from a step onto the start
        payer[(mdp.initial[table.next_state[outcomes]] > 0) & ~leaves] = -1
    payer[pays_on_leaving[payer] & ~leaves] = -1
    payer[~np.isfinite(reward) | (sends[origin] & ~leaves)] = -1  # steps that nobody can take
    least, most = np.full(size + 1, np.inf), np.full(size + 1, -np.inf)  # the last entry takes the -1s
    np.minimum.at(least, payer, reward)
    np.maximum.at(most, payer, reward)
    paid = np.where(least == most, least, np.nan)[:-1]

    floor = board.cells(Look.FLOOR, Look.START, Look.DOORWAY)
    if board.heights is not None or (least < most)[:-1][board.cells(Look.FLOOR)].any():
        paid[floor] = np.nan  # the terrain shows these, or they belong to the moves
    amounts, cells = np.unique(paid[floor & ~np.isnan(paid)], return_counts=True)
    usual = amounts[cells.argmax()] if cells.max(initial=0) > cells.sum() / 2 else 0.0
    paid[paid == usual] = np.nan
    paid[list(board.exit_rewards)] = list(board.exit_rewards.values())
    if (places := board.places) and board.cells(Look.DOOR).any():  # the only way in may be locked
        keys = [item for item in places.items if isinstance(item, str)]
        if not (opened := board.chosen(places.seed_of(board.showing[0]), keys)).cells(Look.DOOR).any():
            behind = (least > most)[:-1] & board.cells(Look.GOAL, Look.PIT, Look.HOLE) & ~board.exits
            paid[behind] = cell_rewards(opened)[behind]
    return paid
