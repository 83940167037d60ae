"""Tiles that send the agent elsewhere: cliffs and portals."""

import math

import numpy as np

from gridmdp_envs.grid.checks import check_outcome_count
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.items import Unfolded
from gridmdp_envs.grid.movement import entry_rewards
from gridmdp_envs.grid.rules import STAY, Rules
from gridmdp_envs.model import Outcomes
from gridmdp_envs.model.arrays import Bools, Ints


def with_teleports(table: Outcomes, grid: Grid, scenes: Unfolded, rules: Rules, idle: Bools) -> Outcomes:
    """Send on every outcome that meets such a tile. An agent is sent once a step, so portals may pair up."""
    stack, n_cells = scenes.grid, math.prod(grid.shape)
    senders = []
    for symbol, tile in stack.legend.items():
        if tile.sends_to is not None and (stack.symbols == symbol).any():
            name = f"tiles[{scenes.origins.get(symbol, symbol)!r}].sends_to"
            senders.append((symbol, tile, grid.states_at(name, tile.sends_to)))
    if not senders:
        return table
    sender = _sender_of_each_outcome(table, stack, rules, [symbol for symbol, _, _ in senders])
    sender[np.repeat(idle, np.diff(table.offsets[:: len(rules.actions)]))] = 0
    table, sender = _split(table, sender, np.array([1, *(len(targets) for _, _, targets in senders)]))
    on_entry = entry_rewards(stack, rules)
    for number, (_, tile, targets) in enumerate(senders, start=1):
        sent = np.flatnonzero(sender == number)
        passed: Ints = table.next_state[sent]
        if scenes.picked is not None and not tile.on_leaving:  # what lies on the tile is taken along
            passed = scenes.picked[passed]
        landing = passed - passed % n_cells + np.tile(targets, len(sent) // len(targets))
        table.next_state[sent] = landing
        table.terminated[sent] = idle[landing]
        if tile.reward is None:
            table.reward[sent] = on_entry[landing]
        elif tile.on_leaving:
            table.reward[sent] = tile.reward
    return table


def _sender_of_each_outcome(table: Outcomes, grid: Grid, rules: Rules, symbols: list[str]) -> Ints:
    """Which of `symbols`, counted from 1, acts on each outcome; 0 for none."""
    numbers = dict.fromkeys(grid.legend, 0) | {symbol: number for number, symbol in enumerate(symbols, 1)}
    sender = grid.per_symbol(numbers, np.min_scalar_type(len(symbols))).ravel()
    on_leaving = grid.per_cell(lambda tile: tile.on_leaving).ravel()
    entered = (sender * ~on_leaving)[table.next_state]
    if rules.bump_reward is not None:  # then a bump does not re-enter the cell
        hits = np.flatnonzero(entered)
        state, action = np.divmod(table.offsets.searchsorted(hits, side="right") - 1, len(rules.actions))
        moving = np.array([move != STAY for move in rules.actions.values()])
        entered[hits[moving[action] & (table.next_state[hits] == state)]] = 0
    left = np.repeat(sender * on_leaving, np.diff(table.offsets[:: len(rules.actions)]))
    return np.where(left > 0, left, entered)


def _split(table: Outcomes, sender: Ints, n_targets: Ints) -> tuple[Outcomes, Ints]:
    """Divide each outcome evenly into one for each destination of its sender."""
    if n_targets.max() == 1:
        return table, sender
    copies = n_targets[sender]
    check_outcome_count(int(copies.sum()))
    split = Outcomes(
        np.concatenate(([0], np.cumsum(copies)))[table.offsets],
        np.repeat(table.probability / copies, copies),
        np.repeat(table.next_state, copies),
        np.repeat(table.reward, copies),
        np.repeat(table.terminated, copies),
    )
    return split, np.repeat(sender, copies)
