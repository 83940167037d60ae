"""Train Stable-Baselines3's PPO on the reference grid, with its exact regret as it learns.

Needs the `sb3` extra: pip install ".[sb3]"
"""

import argparse

import gymnasium as gym
import torch
from stable_baselines3 import PPO

import gridmdp_envs  # noqa: F401  (registers the environments)
import planners
from planners.scoring.sb3 import RegretCallback

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train for a few steps only")
steps = 1024 if parser.parse_args().quick else 20_480

torch.set_num_threads(1)  # the network is too small to gain from more
env = gym.make("GridMDP-v0", observation="one_hot")
model = PPO("MlpPolicy", env, learning_rate=1e-3, n_steps=512, gamma=env.unwrapped.gamma, seed=0)
callback = RegretCallback(env, every=steps // 8)
model.learn(steps, callback)

print("  steps  regret  success")
for step, result in callback.scores.items():
    print(f"{step:7}  {result.regret:6.4f}  {result.success:7.1%}")

print("\nSampling its actions, as in training:")
print(planners.score(env, model))
print("\nAlways taking its likeliest action:")
print(planners.score(env, lambda observation: model.predict(observation, deterministic=True)[0]))
