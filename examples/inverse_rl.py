"""Maximum-entropy inverse RL: find a reward that explains some demonstrations.

The reward is a number for each cell that is entered. It is adjusted until the soft-optimal policy, whose
visits are exact, enters each cell as often as the demonstrations do.
"""

import argparse

import gymnasium as gym
import numpy as np
from scipy.optimize import minimize

import gridmdp_envs  # noqa: F401
import planners

TEMPERATURE, PRIOR = 0.02, 0.01

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="300 demonstrations, not 10,000")
EPISODES = 300 if parser.parse_args().quick else 10_000

env = gym.make("GridMDP-v0", step_reward=-0.04)
mdp = env.unwrapped.mdp
expert = planners.soft_value_iteration(mdp, TEMPERATURE)
data = planners.collect(env, expert, episodes=EPISODES, seed=0)

pairs = np.zeros(mdp.R.shape)
np.add.at(pairs, (data.states, data.actions), mdp.gamma**data.steps / EPISODES)
outcomes = mdp.outcomes


def entries(visits):
    """From `(S, A)` visits, how often each state is entered."""
    return np.bincount(outcomes.next_state, visits.ravel()[outcomes.rows()] * outcomes.probability * playing)


def soft_optimum(weights):
    guess = mdp.replace(reward=lambda state, action, next_state, reward: weights[next_state])
    return planners.soft_value_iteration(guess, TEMPERATURE)


def loss(weights):
    """The dual of matching the demonstrated entries, with a weak prior; and its gradient."""
    soft, penalty = soft_optimum(weights), PRIOR * weights
    gradient = entries(planners.occupancy(mdp, soft)) - demonstrated
    return soft.start_value - demonstrated @ weights + penalty @ weights / 2, gradient + penalty


playing = mdp.live[outcomes.rows() // mdp.n_actions]
demonstrated = entries(pairs)
weights = minimize(loss, np.zeros(mdp.n_states), jac=True, method="L-BFGS-B").x

print("The reward found for entering each cell. Many rewards explain the same behaviour.")
print(np.array2string(weights.reshape(5, 5), precision=2, suppress_small=True))
print("\nRegret under the true reward")
for name, agent in (
    ("no reward", soft_optimum(0 * weights)),
    ("learned", soft_optimum(weights)),
    ("expert", expert),
):
    print(f"  {name:11}{planners.score(env, agent).regret:.4f}")
