"""Sizes, discounts and methods on random grids, beside the pattern that a published study reports.

Value iteration needs more sweeps as gamma rises, while policy iteration hardly notices. The study's grids
are not ours, so compare the pattern of the counts, not their digits. Which method takes the least time
also depends on the code: compiled sweeps favour value iteration. Every figure is a median over the grids.
"""

import argparse
from itertools import product
from time import perf_counter

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

import planners

EPSILON = 1e-3
GAMMAS = (0.9, 0.99, 0.999)
METHODS = {
    "value": planners.value_iteration,
    "policy": planners.policy_iteration,
    "modified": planners.modified_policy_iteration,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use two small sizes, with two grids each")
sides, n_grids = ((10, 20), 2) if parser.parse_args().quick else ((10, 20, 40, 80), 5)


def run(planner, side, gamma, seed):
    """The iterations and milliseconds that a planner takes on one grid."""
    env = gym.make("gridmdp_envs:GridMDP-Random-v0", size=side, gamma=gamma, map_seed=seed)
    start = perf_counter()
    solution = planner(env, EPSILON)
    return solution.iterations, 1000 * (perf_counter() - start)


for planner in METHODS.values():  # the first call compiles, so it is not timed
    run(planner, sides[0], GAMMAS[0], seed=0)

iterations, ms = {}, {}
print(f"{'':11}{'iterations':>30}{'milliseconds':>30}")
print("side  gamma" + 2 * "".join(f"{method:>10}" for method in METHODS))
for side, gamma in product(sides, GAMMAS):
    keys = [(method, side, gamma) for method in METHODS]
    for key, planner in zip(keys, METHODS.values(), strict=True):
        iterations[key], ms[key] = np.median([run(planner, side, gamma, seed) for seed in range(n_grids)], 0)
    cells = [f"{iterations[key]:10,.0f}" for key in keys] + [f"{ms[key]:10.1f}" for key in keys]
    print(f"{side:4}  {gamma:<5}" + "".join(cells))

side, low, high = sides[-1], GAMMAS[0], GAMMAS[-1]
rounds = [iterations["policy", side, gamma] for gamma in GAMMAS]
pattern = [
    ("", "published, 80x80", f"here, {side}x{side}"),
    (
        "value iteration's sweeps as gamma rises",
        "68 to 1,026",
        f"{iterations['value', side, low]:,.0f} to {iterations['value', side, high]:,.0f}",
    ),
    ("policy iteration's rounds", "22 to 25", f"{min(rounds):.0f} to {max(rounds):.0f}"),
    ("the same at 10x10", "about 10", f"{np.median([iterations['policy', 10, g] for g in GAMMAS]):.0f}"),
    ("gamma 0.9: policy's time over value's", "6", f"{ms['policy', side, low] / ms['value', side, low]:.1f}"),
    (
        "gamma 0.999: value, policy, modified (ms)",
        "428, 192, 86",
        ", ".join(f"{ms[method, side, high]:.3g}" for method in METHODS),
    ),
]
print()
for line in pattern:
    print("{:42}{:>18}{:>20}".format(*line))

figure, axes = plt.subplots(2, 3, figsize=(11, 6.5), sharex=True, sharey="row", layout="constrained")
for row, (label, medians) in zip(axes, {"iterations": iterations, "milliseconds": ms}.items(), strict=True):
    row[0].set_ylabel(label)
    for ax, gamma in zip(row, GAMMAS, strict=True):
        for method, marker in zip(METHODS, "os^", strict=True):
            ax.loglog(sides, [medians[method, side, gamma] for side in sides], marker=marker, label=method)
        ax.set_xticks(sides, sides)
        ax.set_xticks([], minor=True)
for top, bottom, gamma in zip(*axes, GAMMAS, strict=True):
    top.set_title(f"gamma {gamma}")
    bottom.set_xlabel("side of the grid")
axes[0, 0].legend(frameon=False, loc="upper left")
figure.savefig("random_grid_study.png", dpi=130)
print("\nSaved random_grid_study.png")
