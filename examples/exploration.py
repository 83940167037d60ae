"""Directed exploration against dithering: cumulative regret on RiverSwim, and on DeepSea by its size."""

import sys

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

import planners

quick = "--quick" in sys.argv
episodes, seeds, sizes = (300, 3, [4, 6]) if quick else (5000, 10, [4, 8, 12, 16, 20])
learners = {
    "psrl": "psrl",
    "ucbvi": "ucbvi",
    "dithering": ("q_learning", {"explore": 0.1, "initial_value": 0}),
}
budget = {"episodes": episodes, "seeds": seeds, "progress": False}
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")

river = planners.experiment("gridmdp_envs:GridMDP-RiverSwim-v0", learners, **budget)
print(river)
planners.plot_learning(river, measure="cumulative_regret", ax=left)
left.set(title="RiverSwim", yscale="log")

seas = {f"size {size}": gym.make("GridMDP-DeepSea-v0", size=size) for size in sizes}
dives = planners.experiment(seas, learners, checkpoints=1, **budget)
print(f"\nSeeds that find the treasure in most of their last 100 episodes, at sizes {sizes}:")
for learner in learners:
    solved = [(dives[sea, learner].returns[:, -100:].mean(axis=1) > 0.5).mean() for sea in seas]
    print(f"{learner:10}", *(f"{share:5.0%}" for share in solved))
lost = {name: (sizes, np.hstack([dives[sea, name].cumulative_regret for sea in seas])) for name in learners}
planners.plot_learning(lost, measure="cumulative_regret", ax=right)
right.set(title=f"DeepSea, after {episodes:,} episodes", xlabel="size", xticks=sizes, yscale="log")

figure.savefig("exploration.png")
print("\nSaved exploration.png")
