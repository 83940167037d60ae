"""The table of ids. A new gridworld is one more entry."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from gridmdp_envs import exploration
from gridmdp_envs.entries import Entry, Formula, Gridworld, own_model
from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.grid import generators
from gridmdp_envs.grid.drawn import Drawing, own_map
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.tiles import Tile
from gridmdp_envs.vector import GridMDPVectorEnv

_UNIT_COST = Rules(gamma=1, slip=0, step_reward=-1, goal_reward=-1)

SUITE: dict[str, Entry] = {
    "GridMDP-v0": Gridworld(
        probes="Risk against delay: the short way to the goal passes a pit on a slippery floor.",
        draw=own_map,
        rules=Rules(gamma=0.9),
        adjustable=("goal_reward", "pit_reward", "octile"),
        max_episode_steps=100,
        reward_threshold=0.7,
    ),
    "GridMDP-Random-v0": Gridworld(
        probes="Scale: one distant reward among scattered walls and pits, at any size.",
        draw=generators.random_grid,
        rules=Rules(gamma=0.99),
        adjustable=("goal_reward", "pit_reward"),
        max_episode_steps=1000,
        reward_threshold=0.9,
    ),
    "GridMDP-Hills-v0": Gridworld(
        probes="Dense costs: the cheapest route bends around three hills.",
        draw=generators.hills,
        rules=Rules(gamma=0.99, cost_weight=0.03),
        adjustable=("goal_reward", "cost_weight"),
        max_episode_steps=500,
        reward_threshold=0.7,
    ),
    "GridMDP-Obstacles-v0": Gridworld(
        probes="A task without an end: a detour or a penalty on the way to a reward that repeats.",
        draw=Drawing(("S....", ".XX..", "..X..", ".XGX.", ".X..."), {"G": Tile(goal=True, ends=False)}),
        rules=Rules(gamma=0.9, moves=5, slip=0, step_reward=-1, goal_reward=20, bump_reward="step"),
        max_episode_steps=100,
    ),
    "GridMDP-Maze-v0": Gridworld(
        probes="Exploration and credit over a long route, with dead ends and one reward.",
        draw=generators.maze,
        rules=Rules(gamma=0.99),
        max_episode_steps=2000,
        reward_threshold=0.95,
    ),
    "GridMDP-RussellNorvig-v0": Gridworld(
        probes="No discount: a small cost of living decides how much risk is worth taking.",
        draw=Drawing(("...G", ".#.P", "S...")),
        rules=Rules(gamma=1, step_reward=-0.04),
        adjustable=("goal_reward", "pit_reward"),
        max_episode_steps=100,
        reward_threshold=0.7,
    ),
    "GridMDP-SuttonBarto-v0": Gridworld(
        probes="Discounting without an end: a large reward that is slow to repeat, or a small, quick one.",
        draw=Drawing(
            (".A.B.", ".....", ".....", ".....", "....."),
            {
                "A": Tile(reward=10, sends_to=(4, 1), on_leaving=True),
                "B": Tile(reward=5, sends_to=(2, 3), on_leaving=True),
            },
            starts_anywhere=True,
        ),
        rules=Rules(gamma=0.9, slip=0, bump_reward=-1),
        adjustable=(),
        max_episode_steps=100,
    ),
    "GridMDP-Windy-v0": Gridworld(
        probes="Dynamics that differ by place: a crosswind makes the agent overshoot the goal and come back.",
        draw=Drawing(
            (*[".........."] * 3, "S......G..", *[".........."] * 3),
            upward_wind=(0, 0, 0, 1, 1, 1, 2, 2, 1, 0),
        ),
        rules=_UNIT_COST,
        max_episode_steps=1000,
        reward_threshold=-17,
    ),
    "GridMDP-Cliff-v0": Gridworld(
        probes="On-policy against off-policy learning: the best route is the worst place to explore.",
        draw=Drawing((*["............"] * 3, "SCCCCCCCCCCG")),
        rules=_UNIT_COST,
        max_episode_steps=500,
        reward_threshold=-14,
    ),
    "GridMDP-DynaMaze-v0": Gridworld(
        probes="Planning with a learned model: how fast one reward spreads back to the start.",
        draw=Drawing((".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", ".........")),
        rules=Rules(gamma=0.95, slip=0),
        max_episode_steps=1000,
        reward_threshold=0.95,
    ),
    "GridMDP-FourRooms-v0": Gridworld(
        probes="Bottlenecks: doorways between rooms, where options and subgoals pay off.",
        draw=Drawing(
            (
                "#############",
                "#.....#.....#",
                "#.....#.....#",
                "#...........#",
                "#.....#.....#",
                "#.....#.....#",
                "##.####.....#",
                "#.....###G###",
                "#.....#.....#",
                "#.....#.....#",
                "#...........#",
                "#.....#.....#",
                "#############",
            ),
            starts_anywhere=True,
        ),
        rules=Rules(gamma=0.9, slip=1 / 3, slip_to="others"),
        max_episode_steps=500,
        reward_threshold=0.95,
    ),
    "GridMDP-KeyDoor-v0": Gridworld(
        probes="Subgoals in order: each locked door needs a key from an earlier room.",
        draw=generators.key_door,
        rules=Rules(gamma=0.99),
        max_episode_steps=300,
        reward_threshold=0.95,
    ),
    "GridMDP-RiverSwim-v0": Formula(
        probes="Exploration against a current: a trifle is at hand, and the prize is far upstream.",
        make=exploration.river_swim,
        max_episode_steps=20,
    ),
    "GridMDP-DeepSea-v0": Formula(
        probes="Deep exploration: one sequence of actions in 2^size finds the treasure.",
        make=exploration.deep_sea,
        max_episode_steps=exploration.DEEPEST_SEA,
        reward_threshold=0.9,
    ),
    "GridMDP-Tabular-v0": Formula(
        probes="Whatever your own model does: any MDP, as an environment.",
        make=own_model,
        max_episode_steps=1000,
    ),
}


def make_env(problem: str, render_mode: str | None = None, **keywords: Any) -> GridMDPEnv:
    """What `gym.make` calls."""
    return GridMDPEnv(SUITE[problem].world(problem, keywords), render_mode)


# `gym.make` looks here for the render modes, to offer `rgb_array_list` and `ansi_list` as well.
make_env.metadata = GridMDPEnv.metadata  # type: ignore[attr-defined]


def make_vector_env(
    problem: str,
    num_envs: int = 1,
    max_episode_steps: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    **keywords: Any,
) -> GridMDPVectorEnv:
    """What `gym.make_vec` calls. As in `gym.make`, a time limit of `None` is the default and -1 is none."""
    entry = SUITE[problem]
    limit = entry.max_episode_steps if max_episode_steps is None else max_episode_steps
    return GridMDPVectorEnv(entry.world(problem, keywords), num_envs, limit, autoreset_mode, render_mode)


def register_suite() -> None:
    """Make every id known to Gymnasium."""
    for name, entry in SUITE.items():
        if name not in gym.registry:
            gym.register(
                name,
                entry_point=f"{__name__}:make_env",
                vector_entry_point=f"{__name__}:make_vector_env",
                kwargs={"problem": name},
                max_episode_steps=entry.max_episode_steps,
                reward_threshold=entry.reward_threshold,
                # The environment checks its own input and order of calls, faster than these wrappers do.
                order_enforce=False,
                disable_env_checker=True,
            )
