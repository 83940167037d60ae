"""The obstacle map by value, policy and truncated policy iteration, each from random starting values.

All three reach the same values, from any start. From the corner the best route goes around the obstacles;
from cell (2, 1) it pays to cross one.
"""

import argparse
from functools import partial

import gymnasium as gym
import numpy as np

import planners

EPSILON = 1e-6
GOAL = (3, 2)
ASCII = str.maketrans("↑↓←→", "^v<>")  # some consoles have no arrows
METHODS = {
    "value iteration": planners.value_iteration,
    "policy iteration": planners.policy_iteration,
    # Five sweeps an iteration: one that improves the policy, then four that follow it.
    "truncated policy iteration": partial(planners.modified_policy_iteration, k=4),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="try one random start, not three")
seeds = range(1 if parser.parse_args().quick else 3)
env = gym.make("gridmdp_envs:GridMDP-Obstacles-v0", render_mode="ansi")
best = planners.solve(env, 1e-9)

print("method                      seed  iterations  backups   V(start)  largest error")
for name, planner in METHODS.items():
    for seed in seeds:
        guess = np.random.default_rng(seed).uniform(-100, 100, env.observation_space.n)
        solution = planner(env, EPSILON, initial_values=guess)
        print(
            f"{name:26}  {seed:4}  {solution.iterations:10}  {solution.backups:7,}"
            f"  {solution.start_value:9.6f}  {np.abs(solution.values - best.values).max():13.1e}"
        )

print("\nThe agent is @. Landing on X pays -100, on G +20, and anywhere else -1.")
env.reset(seed=0)
print(env.render())
print(f"Values\n{best.values.reshape(5, 5).round(1)}\n")

for row, column in ((0, 0), (2, 1)):
    state, _ = env.reset(options={"state": 5 * row + column})
    while divmod(state, 5) != GOAL:
        state, *_ = env.step(solution(state))
    print(f"The route from ({row}, {column})\n{env.render().translate(ASCII)}")
