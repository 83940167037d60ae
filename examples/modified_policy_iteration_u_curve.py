"""The U-curve of modified policy iteration: work against k, the fixed-policy sweeps per improvement.

A fixed-policy sweep backs up one action in each state, not four, so a few of them save work. Too many
polish the values of a policy that is about to change.
"""

import argparse

import gymnasium as gym
import matplotlib.pyplot as plt

import planners

EPSILON = 1e-4
KS = (0, 1, 2, 3, 5, 10, 20, 50, 100, 200, 500)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use a smaller random grid")
side = 15 if parser.parse_args().quick else 80

problems = {
    "Reference grid, gamma 0.9": gym.make("gridmdp_envs:GridMDP-v0"),
    f"Random {side}x{side} grid, gamma 0.99": gym.make("gridmdp_envs:GridMDP-Random-v0", size=side),
}

figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
for ax, (name, env) in zip(axes, problems.items(), strict=True):
    solutions = {k: planners.modified_policy_iteration(env, EPSILON, k=k) for k in KS}
    print(f"{name}\n  k  iterations     backups")
    for k, solution in solutions.items():
        print(f"{k:3}  {solution.iterations:10}  {solution.backups:10,}")
    print()

    work = {k: solution.backups / solutions[0].backups for k, solution in solutions.items()}
    least = min(work, key=work.get)
    ax.plot(KS, work.values(), "o-")
    ax.plot(least, work[least], "*", markersize=16, label=f"least work: k = {least}, {work[least]:.0%}")
    ax.axhline(1, color="grey", linestyle="--", label="value iteration, k = 0")
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.set_yscale("log")
    ax.set_xticks(KS, KS)
    ax.set_yticks([0.25, 0.5, 1, 2, 4, 8, 16], ["1/4", "1/2", 1, 2, 4, 8, 16])
    ax.minorticks_off()
    ax.set(title=name, xlabel="k", ylabel="backups, relative to value iteration", xlim=(-0.3, 1.3 * KS[-1]))
    ax.legend(frameon=False, loc="upper left")
figure.savefig("modified_policy_iteration_u_curve.png", dpi=130)
print("Saved modified_policy_iteration_u_curve.png")
