"""A family of maps as one model, beside the same maps one by one."""

from functools import partial

import gymnasium as gym
import numpy as np

import planners
from benchmarks.tables import Row, Table, compared
from benchmarks.timing import EPSILON, Settings, require_agreement, timed_warm
from gridmdp_envs.model.arrays import Floats

_NAMES = ("Random", "Maze", "KeyDoor", "DeepSea")


def families(settings: Settings) -> Table:
    """Making and solving a family should take no longer than making and solving each of its maps."""
    seeds = range(settings.seed, settings.seed + settings.count(100, least=2))
    return Table(
        "A family of maps",
        "Each time covers `gym.make` and `solve` at the id's default size, of the maps as one model or one by"
        " one. Both ways give the same value in every state.",
        [_row(f"GridMDP-{name}-v0", seeds) for name in _NAMES],
    )


def _row(name: str, seeds: range) -> Row:
    together = timed_warm(partial(_values, name, seeds))
    apart = timed_warm(lambda: np.concatenate([_values(name, seed) for seed in seeds]))
    require_agreement(name, together.answer, apart.answer, EPSILON)
    row: Row = {"id": name, "maps": len(seeds)}
    return row | compared(together.seconds, {"one by one": apart.seconds})


def _values(name: str, map_seed: int | range) -> Floats:
    return planners.solve(gym.make(name, map_seed=map_seed), EPSILON).values
