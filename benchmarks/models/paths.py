"""Deterministic problems, whose values follow from the lengths of shortest paths."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from benchmarks.models.builder import scaled_side
from benchmarks.models.grids import from_id
from gridmdp_envs import MDP

_CORRIDOR = 16


def wide_maze(seed: int, scale: float = 1.0) -> MDP:
    """A maze as in the Moving AI benchmarks: wide corridors, thin walls, and diagonals that cost sqrt(2)."""
    rooms = max(2, round(30 * scale**0.5))
    side = 2 * rooms - 1
    narrow = from_id("GridMDP-Maze-v0", size=side, map_seed=seed)
    assert narrow.goals is not None
    cells = np.pad(np.where(narrow.live | narrow.goals, ".", "#").reshape(side, side), 1, constant_values="#")
    widths = [1, *[_CORRIDOR, 1] * (rooms - 1), _CORRIDOR, 2]
    cells = cells.repeat(widths, axis=0).repeat(widths, axis=1)
    cells[-3, 1], cells[1, -3] = "S", "G"
    rules = {"moves": 8, "octile": True, "slip": 0, "step_reward": -1, "goal_reward": "step"}
    return from_id("GridMDP-v0", layout=["".join(row) for row in cells], gamma=1, **rules)


def roads(seed: int, scale: float = 1.0) -> MDP:
    """A planar network of two-way roads, each with its own speed, between junctions numbered at random."""
    rng, size = np.random.default_rng(seed), max(25, round(150_000 * scale))
    places = rng.random((size, 2)) * size**0.5
    offsets, ends = Delaunay(places).vertex_neighbor_vertices
    starts = np.repeat(np.arange(size), np.diff(offsets))
    starts, ends = starts[starts < ends], ends[starts < ends]
    times = np.linalg.norm(places[starts] - places[ends], axis=1) / rng.choice([1, 2, 4], len(ends))
    every, some = (
        csr_array((times * kept, (starts, ends)), (size, size)) for kept in (1, rng.random(len(ends)) < 0.3)
    )
    one_way = some.maximum(minimum_spanning_tree(every))  # the tree keeps the network connected
    network = csr_array(one_way + one_way.T)
    junction, road = network.tocoo().row, np.arange(network.nnz)
    return MDP.from_arrays(
        csr_array((np.ones(len(road)), (road, network.indices)), (len(road), size)),
        -network.data * (junction != 0),
        gamma=1,
        initial=1,
        terminal=[0],
        s_indices=junction,
        a_indices=road - network.indptr[junction],
    )


def keys_and_doors(seed: int, scale: float = 1.0) -> MDP:
    """Three rooms with two locked doors and no slip. Only the goal pays."""
    return from_id("GridMDP-KeyDoor-v0", size=scaled_side(200, scale), map_seed=seed, slip=0, gamma=0.999)
