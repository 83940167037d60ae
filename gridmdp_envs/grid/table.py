"""From a map and its rules to the model."""

import math

import numpy as np

from gridmdp_envs.grid.checks import check_outcome_count
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.items import unfolded
from gridmdp_envs.grid.movement import Effects, effects, exit_rewards
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.teleports import with_teleports
from gridmdp_envs.model import MDP, Outcomes, Parts
from gridmdp_envs.model.arrays import Bools
from gridmdp_envs.model.names import Cells

_BAND = 4096  # states filled at a time, so that the scratch arrays stay in the cache


def build_mdp(grid: Grid, rules: Rules) -> MDP:
    """The model of `grid` under `rules`."""
    scenes = unfolded(grid)
    stack, picked = scenes.grid, scenes.picked
    idle = stack.per_cell(lambda tile: tile.is_shut or tile.is_terminal).ravel()
    if picked is not None:  # nobody stands on an item without having taken it
        idle |= picked != np.arange(len(idle))
    has_exits = any(tile.is_exit for tile in grid.legend.values())
    still = idle | stack.per_cell(lambda tile: tile.is_exit).ravel() if has_exits else idle
    table = _with_slips(effects(stack, rules), idle, still, rules)
    table = with_teleports(table, grid, scenes, rules, idle)

    starts = grid.starts.reshape(-1, math.prod(grid.shape))
    n_maps, n_cells = starts.shape
    initial = np.zeros(len(idle))
    initial.reshape(n_maps, -1)[:, :n_cells] = starts / (n_maps * starts.sum(axis=1, keepdims=True))
    if picked is not None:
        acting = np.repeat(~idle, np.diff(table.offsets[:: len(rules.actions)]))
        np.copyto(table.next_state, picked.take(table.next_state), where=acting)
        idle.take(table.next_state, out=table.terminated, mode="clip")
        initial[:] = np.bincount(picked, initial, len(idle))
    exits = still & ~idle if has_exits else None
    if exits is not None:
        leaving = table.offsets[:-1].reshape(len(exits), -1)[exits]
        table.reward[leaving], table.terminated[leaving] = exit_rewards(stack, rules)[exits, None], True

    can_end = grid.per_cell(lambda tile: tile.ends).any()
    return MDP(
        table,
        len(rules.actions),
        gamma=rules.gamma,
        initial=initial,
        goals=stack.per_cell(lambda tile: tile.goal and tile.ends).ravel() if can_end else None,
        states=scenes.places or Cells(*grid.shape),
        actions=list(rules.actions),
        parts=Parts(grid.seeds, np.arange(n_maps).repeat(len(idle) // n_maps)) if grid.seeds else None,
        exits=exits,
    )


def _with_slips(moves: Effects, idle: Bools, still: Bools, rules: Rules) -> Outcomes:
    """One outcome for each move that an action can turn into; in a still state, one self-loop an action."""
    n_actions, n_states = moves.landing.shape
    resting = np.flatnonzero(still)
    moves.landing[:, resting] = resting
    moves.reward[:, resting] = 0

    # A state's outcomes follow one of two patterns: the first if it can move, the second if it is still.
    patterns = [
        [rules.chances(action) for action in range(n_actions)],
        [[(action, 1.0)] for action in range(n_actions)],
    ]
    row_widths = np.array([[len(row) for row in pattern] for pattern in patterns])
    slots = [slot for pattern in patterns for row in pattern for slot in row]
    slot_source = np.array([move * n_states for move, _ in slots])
    slot_chance = np.array([chance for _, chance in slots])

    kind = still.view(np.uint8)
    widths = row_widths.sum(axis=1).take(kind)
    total = int(widths.sum())
    check_outcome_count(total)
    offsets = np.zeros(n_states * n_actions + 1, np.int64)
    np.cumsum(row_widths.take(kind, axis=0), out=offsets[1:])
    first_outcome = offsets[::n_actions]
    first_slot = still * row_widths[0].sum()

    table = Outcomes(
        offsets, np.empty(total), np.empty(total, np.int32), np.empty(total), np.empty(total, bool)
    )
    for low in range(0, n_states, _BAND):
        high = min(low + _BAND, n_states)
        begin, end = int(first_outcome[low]), int(first_outcome[high])
        band = slice(begin, end)
        slot = np.arange(begin, end)
        slot += np.repeat(first_slot[low:high] - first_outcome[low:high], widths[low:high])
        source = slot_source.take(slot)
        source += np.repeat(np.arange(low, high), widths[low:high])
        # With mode="clip", `take` writes straight into `out`.
        slot_chance.take(slot, out=table.probability[band], mode="clip")
        moves.landing.take(source, out=table.next_state[band], mode="clip")
        moves.reward.take(source, out=table.reward[band], mode="clip")
        idle.take(table.next_state[band], out=table.terminated[band], mode="clip")
    return table
