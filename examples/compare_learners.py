"""Two learners over 20 seeds: their exact regret, where they go wrong, and how often they really succeed."""

import sys

import gymnasium as gym
import matplotlib.pyplot as plt

import planners
from planners import plot_learning, plot_mistakes

steps = 2_000 if "--quick" in sys.argv else 100_000

env = gym.make("gridmdp_envs:GridMDP-v0")
results = planners.experiment(env, ["q_learning", "sarsa"], steps=steps, seeds=20)
figure, (curves, *maps) = plt.subplots(1, 3, figsize=(15, 4.5), layout="constrained")
plot_learning(results, ax=curves)
for (problem, learner), ax in zip(results, maps, strict=True):
    scores = [planners.score(env, policy) for policy in results.policies(problem, learner)]
    print(f"{learner} reaches the goal in {sum(s.success for s in scores) / len(scores):.1%} of episodes")
    plot_mistakes(env, max(scores, key=lambda s: s.regret), ax=ax).set_title(f"{learner}, worst seed")
figure.savefig("compare_learners.png")

print(f"\n{results}\n\nSaved compare_learners.png")
