"""The benchmark models, as tables from a name to a function of a seed.

    mdp = MODELS["random 300x300, gamma 0.999"](seed=0)

Every call builds a new `MDP`. `scale=` multiplies the number of states.
"""

from benchmarks.models import acyclic, grids, operations, paths
from benchmarks.models.builder import Builder
from benchmarks.models.grids import hills, maze, random_grid
from benchmarks.models.operations import random_rows

GRIDS: dict[str, Builder] = {
    "random 80x80, gamma 0.9": random_grid(80, 0.9),
    "random 80x80, gamma 0.99": random_grid(80, 0.99),
    "random 80x80, gamma 0.999": random_grid(80, 0.999),
    "random 300x300, gamma 0.99": random_grid(300, 0.99),
    "random 300x300, gamma 0.999": random_grid(300, 0.999),
    "random 300x300, step -0.001, gamma 0.999": random_grid(300, 0.999, step_reward=-0.001),
    "hills 300x300, gamma 0.999": hills(300, 0.999),
    "maze 301x301, gamma 0.999": maze(301, 0.999, slip=0.2),
    "random 1000x1000, gamma 0.99": random_grid(1000, 0.99),
    "random 1000x1000, gamma 0.999": random_grid(1000, 0.999),
}

SIZES: dict[str, Builder] = {
    f"random {side}x{side}, gamma 0.999": random_grid(side, 0.999)
    for side in (10, 20, 40, 80, 160, 300, 1000)
}

FAST_MIXING: dict[str, Builder] = {
    "20,000 states, 8 actions, 10 successors": random_rows(20_000, 8, 10, 0.99),
    "1,000 states, 8 actions, dense rows": random_rows(1000, 8, None, 0.99),
}

TINY: dict[str, Builder] = {
    "reference 5x5, gamma 0.9": lambda seed, scale=1.0: grids.from_id("GridMDP-v0"),
}

# Storm takes rewards of one sign, so these have only costs, or only a prize.
UNDISCOUNTED: dict[str, Builder] = {
    "random 300x300, unit cost, gamma 1": random_grid(300, 1, pit_density=0, step_reward=-1, goal_reward=-1),
    "hills 300x300, only costs, gamma 1": hills(300, 1, goal_reward=0),
    "maze 151x151, unit cost, gamma 1": maze(151, 1, slip=0.2, step_reward=-1, goal_reward=-1),
    "random 80x80, chance of the goal, gamma 1": random_grid(80, 1, pit_reward=0),
}

AWKWARD: dict[str, Builder] = {
    "open room 100x100": random_grid(100, 0.999, wall_density=0, pit_density=0),
    "corridor 1x5002": grids.corridor,
    "slip 0.6, 100x100": random_grid(100, 0.999, slip=0.6),
    "dense rewards 100x100": grids.rough_terrain,
    "many goals 100x100": grids.many_goals,
    "no terminal state 100x100": grids.endless,
    "50 actions, 5,000 states": random_rows(5000, 50, 3, 0.99),
    "dense rows, 500 states": random_rows(500, 4, None, 0.99),
    "shuffled states 100x100": grids.shuffled,
}

OPERATIONS: dict[str, Builder] = {
    "grid 34x34x34": operations.cube(34),
    "inventory, 2,000 levels, 40 orders": operations.inventory,
    "forest, 100,000 ages": operations.forest,
    "30,000 states, 6 actions, 7 successors": random_rows(30_000, 6, 7, 0.99),
    "tandem queues 200x200": operations.tandem_queues,
}

CUBE: dict[str, Builder] = {"grid 40x40x40, gamma 0.99": operations.cube(40)}

SHORTEST_PATHS: dict[str, Builder] = {
    "maze 512x512, wide corridors, octile moves": paths.wide_maze,
    "scattered walls 450x450, eight moves": random_grid(
        450, 1, moves=8, slip=0, pit_density=0, step_reward=-1, goal_reward=-1
    ),
    "roads between 150,000 junctions": paths.roads,
    "keys and doors 200x200, gamma 0.999": paths.keys_and_doors,
}

NEARLY_ACYCLIC: dict[str, Builder] = {
    "back-off protocol, expected energy": acyclic.back_off,
    "job scheduling, expected cost": acyclic.job_scheduling,
    "dice game, chance of winning": acyclic.dice_game,
    "knapsack, expected profit": acyclic.knapsack,
}

MODELS: dict[str, Builder] = (
    GRIDS
    | SIZES
    | FAST_MIXING
    | TINY
    | UNDISCOUNTED
    | AWKWARD
    | OPERATIONS
    | CUBE
    | SHORTEST_PATHS
    | NEARLY_ACYCLIC
)
