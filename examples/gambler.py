"""The gambler's problem (Sutton and Barto, Example 4.3): stake on a coin until you have 100 or nothing.

The coin is against you, so it pays to be bold. Many stakes tie, which is why published policies differ.
"""

import argparse

import planners
from gridmdp_envs import MDP

HEADS = 0.4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="play for 20, not 100")
TARGET = 20 if parser.parse_args().quick else 100


def stakes(capital):
    return range(1, min(capital, TARGET - capital) + 1)


def step(capital, stake):
    won, lost = capital + stake, capital - stake
    yield HEADS, won, float(won == TARGET), won == TARGET
    yield 1 - HEADS, lost, 0.0, lost == 0


game = MDP.from_function(step, TARGET // 2, stakes, gamma=1, goals=[TARGET])
best = planners.solve(game)

print("capital  chance to win  best stakes")
for capital in range(TARGET // 10, TARGET, TARGET // 10):
    state = game.index(capital)
    tied = [stake for stake, good in zip(game.actions, best.optimal_actions[state], strict=True) if good]
    print(f"{capital:7}  {best.values[state]:13.6f}  {tied}")

print(f"\nFrom a capital of {TARGET // 2}")
for name, choose in (("bold", max), ("timid", min)):
    policy = {capital: choose(stakes(capital)) for capital in range(1, TARGET)}
    chance, tosses = planners.score(game, policy).value, planners.occupancy(game, policy).sum()
    print(f"{name} play wins with probability {chance:.4g}, in {tosses:.1f} tosses on average")
