"""Two ways to make an agent hurry, on the reference grid: a discount, or a cost for each step.

With free steps and gamma near 1, the cells beside the pit face away from it and wait for a lucky slip.
That is safe, but episodes are long and value iteration is slow. A small step cost undoes all three.
"""

import argparse

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

import planners

EPSILON = 1e-3
# The cells around the pit at (1, 3), each with the action that points away: up, down, left, right.
AWAY_FROM_PIT = {(0, 3): 0, (2, 3): 1, (1, 2): 2, (1, 4): 3}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="try two discounts and two step costs")
quick = parser.parse_args().quick
gammas = (0.9, 0.999) if quick else (0.9, 0.99, 0.999)
step_rewards = (0, -0.04) if quick else (0, -0.04, -0.1)

figure, axes = plt.subplots(
    len(step_rewards), len(gammas), figsize=(3.5 * len(gammas), 4.0 * len(step_rewards)), layout="constrained"
)
print("step reward  gamma  V*(start)  facing away  ends in pit  episode length  sweeps")
for row, step_reward in zip(axes, step_rewards, strict=True):
    for ax, gamma in zip(row, gammas, strict=True):
        env = gym.make("gridmdp_envs:GridMDP-v0", gamma=gamma, step_reward=step_reward)
        best = planners.solve(env)
        result = planners.score(env, best)
        sweeps = planners.value_iteration(env, EPSILON).iterations
        actions = np.reshape(best.policy, (5, 5))
        cautious = sum(actions[cell] == away for cell, away in AWAY_FROM_PIT.items())
        print(
            f"{step_reward:11}  {gamma:<5}  {best.start_value:9.4f}  {cautious:6} of 4"
            f"  {result.failure:11.1%}  {result.expected_length:14.2f}  {sweeps:6}"
        )
        planners.plot_map(env, policy=best.policy, ax=ax).set_title(
            f"gamma {gamma}, step reward {step_reward}\n"
            f"{result.expected_length:.1f} steps, {result.failure:.1%} in the pit, {sweeps} sweeps",
            fontsize="medium",
        )
figure.savefig("discount_vs_step_cost.png", dpi=110)
print(f"\nEpisodes are cut off after {result.horizon} steps.\nSaved discount_vs_step_cost.png")
