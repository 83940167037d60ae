"""Off-policy evaluation: estimate one policy's value from another's episodes, and compare with the truth.

Importance sampling is unbiased but noisy. The doubly robust estimate stays unbiased
with a wrong model, here a map that never slips, and is less noisy.
"""

import argparse

import gymnasium as gym
import numpy as np

import gridmdp_envs  # noqa: F401
import planners

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="20 data sets of each size, not 400")
DATA_SETS = 20 if parser.parse_args().quick else 400

env = gym.make("GridMDP-v0", slip=0.05)
gamma, best_q = env.unwrapped.gamma, planners.solve(env).q
behaviour, target = planners.greedy(best_q, explore=0.3), planners.greedy(best_q, explore=0.1)
truth = planners.evaluate(env, target, horizon=100) @ env.unwrapped.initial_state_distrib

q = planners.action_values(gym.make("GridMDP-v0", slip=0), target)
v = (target * q).sum(axis=1)


def estimates(data):
    """Each estimator's answer from one data set."""
    states, actions, first = data.states, data.actions, data.steps == 0
    log_ratios = np.log(target[states, actions] / data.probabilities)
    running = np.cumsum(log_ratios)
    weights = np.exp(running - (running - log_ratios)[first][data.episodes])  # the product within an episode
    discounted, whole = gamma**data.steps, weights[data.terminated | data.truncated]
    returns = np.bincount(data.episodes, discounted * data.rewards)
    later = np.where(data.terminated | data.truncated, 0, v[data.next_states])
    td_errors = data.rewards + gamma * later - q[states, actions]
    model = v[states[first]].mean()
    return {
        "wrong model alone": model,
        "importance sampling": (whole * returns).mean(),
        "weighted importance sampling": (whole * returns).sum() / whole.sum(),
        "doubly robust": model + (weights * discounted * td_errors).sum() / first.sum(),
    }


print(f"The target policy is worth {truth:.4f}.")
for episodes in 30, 1000:
    runs = [estimates(planners.collect(env, behaviour, episodes=episodes, seed=n)) for n in range(DATA_SETS)]
    print(f"\n{f'{episodes} episodes':30}{'bias':>8}{'RMS error':>11}")
    for name in runs[0]:
        errors = np.array([run[name] for run in runs]) - truth
        print(f"{name:30}{errors.mean():8.4f}{np.sqrt((errors**2).mean()):11.4f}")
