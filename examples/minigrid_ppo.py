"""PPO on MiniGrid, with its exact learning curve. Needs the `sb3` and `minigrid` extras."""

import sys

import gymnasium as gym
from gymnasium.wrappers import FlattenObservation
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO

import gridmdp_envs
import planners
from planners.scoring.sb3 import RegretCallback

steps = 1024 if "--quick" in sys.argv else 60_000
env = FlattenObservation(ImgObsWrapper(gym.make("MiniGrid-DoorKey-5x5-v0")))
truth = gridmdp_envs.tabulate(env, gamma=0.99, seeds=range(10))

# The tabulated environment shows and pays what the original does, so it also serves for training.
callback = RegretCallback(truth, every=2048)
model = PPO("MlpPolicy", truth, n_steps=512, ent_coef=0.01, seed=0).learn(steps, callback)
print(planners.score(truth, model))

regrets = [result.regret for result in callback.scores.values()]
planners.save_plot(planners.plot_learning({"PPO": (list(callback.scores), regrets)}), "minigrid_ppo.png")
