"""How many maps does a small network need before it also plays maps that it has never seen?

It sees only the cells around it, and learns to copy the optimal actions. Every figure is exact.
"""

import argparse

import gymnasium as gym
import numpy as np

import gridmdp_envs  # noqa: F401  (registers the environments)
import planners

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="a few maps and updates only")
counts, updates, unseen = ((1, 8), 50, 5) if parser.parse_args().quick else ((1, 4, 16, 64, 256), 4000, 100)


def family(seeds):
    return gym.make("GridMDP-Random-v0", size=7, map_seed=seeds, pit_density=0.1, observation="egocentric")


def imitate(env, rng):
    """Fit a network with one hidden layer by stochastic gradient descent on the cross-entropy."""
    states = np.flatnonzero(env.unwrapped.live)
    windows, actions = env.unwrapped.observe(states), planners.solve(env).policy[states]
    first, bias, second = rng.normal(0, 0.2, (windows[0].size, 64)), np.zeros(64), np.zeros((64, 4))

    def forward(batch):
        inputs = batch.reshape(len(batch), -1)
        hidden = np.maximum(inputs @ first + bias, 0)
        logits = hidden @ second
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return inputs, hidden, odds / odds.sum(axis=1, keepdims=True)

    for batch in rng.integers(len(states), size=(updates, 64)):
        inputs, hidden, probabilities = forward(windows[batch])
        error = 0.2 * (probabilities - np.eye(4)[actions[batch]]) / len(batch)
        hidden_error = error @ second.T * (hidden > 0)
        second -= hidden.T @ error
        first -= inputs.T @ hidden_error
        bias -= hidden_error.sum(axis=0)
    return lambda batch: forward(batch)[2]


held_out = family(range(1000, 1000 + unseen))
print("maps  training regret  held-out regret  held-out success  worst held-out map")
for count in counts:
    training = family(range(count))
    network = imitate(training, np.random.default_rng(0))
    seen, new = (planners.score(env, network, batched=True) for env in (training, held_out))
    worst = max(new.parts.values(), key=lambda part: part.regret)
    print(
        f"{count:4}  {seen.regret:15.4f}  {new.regret:15.4f}  {new.success:16.1%}"
        f"  {worst.label}, regret {worst.regret:.3f}"
    )
print(*new.notes, sep="\n")
