"""A plain Python Q-learner that knows nothing of the model, scored exactly from outside.

`RecordRegret` shows what exploring costs the learner as it goes. `score` shows how good its greedy
policy is, and where that still goes wrong.
"""

import argparse
import random
from statistics import mean

import gymnasium as gym

import gridmdp_envs  # noqa: F401  (registers the environments)
import planners

GAMMA, STEP_SIZE, EXPLORE, CHECKPOINTS = 0.9, 0.1, 0.2, 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train for a few episodes only")
episodes_each = 20 if parser.parse_args().quick else 200

env = planners.RecordRegret(gym.make("GridMDP-v0", gamma=GAMMA))
env.reset(seed=0)
random.seed(0)
actions = range(env.action_space.n)
q = [[0.0 for _ in actions] for _ in range(env.observation_space.n)]


def learn_from_episode():
    """Play one episode of Q-learning, and return its last `info`."""
    state, _ = env.reset()
    while True:
        best = [action for action in actions if q[state][action] == max(q[state])]
        action = random.choice(actions if random.random() < EXPLORE else best)
        next_state, reward, terminated, truncated, info = env.step(action)
        target = reward if terminated else reward + GAMMA * max(q[next_state])
        q[state][action] += STEP_SIZE * (target - q[state][action])
        if terminated or truncated:
            return info
        state = next_state


print("episodes  regret while exploring  regret of greedy policy  success")
for checkpoint in range(1, CHECKPOINTS + 1):
    exploring = mean(learn_from_episode()["episode_regret"] for _ in range(episodes_each))
    result = planners.score(env, planners.greedy(q))
    print(f"{checkpoint * episodes_each:8}  {exploring:22.4f}  {result.regret:23.4f}  {result.success:7.1%}")

print()
print(result)
