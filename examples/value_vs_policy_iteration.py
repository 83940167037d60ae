"""Value iteration against policy iteration on the reference grid, sweep by sweep.

Value iteration's error stays under gamma^k times the error that it starts with. Its policy is optimal well
before the stopping rule fires. Policy iteration needs fewer, but dearer, rounds.
"""

import argparse

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

import planners

EPSILON = 0.01

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="no effect: the grid is already small")
parser.parse_args()

env = gym.make("gridmdp_envs:GridMDP-v0")
gamma, live = env.unwrapped.gamma, env.unwrapped.live
best = planners.solve(env, epsilon=1e-12)


def trace(planner):
    """For each iteration: its number, the error of its values, its largest change and its wrong actions."""
    rows = []

    def record(snapshot):
        wrong = live & ~best.optimal_actions[np.arange(len(live)), snapshot.policy]
        error = np.abs(snapshot.values - best.values).max()
        rows.append((snapshot.iteration, error, snapshot.change, wrong.sum()))

    planner(env, EPSILON, callback=record)
    return map(np.array, zip(*rows, strict=True))


sweeps, errors, changes, wrong = trace(planners.value_iteration)
rounds, round_errors, _, round_wrong = trace(planners.policy_iteration)
bounds = gamma**sweeps * np.abs(best.values).max()
threshold = EPSILON * (1 - gamma) / (2 * gamma)
settles, stops = sweeps[wrong > 0].max() + 1, sweeps[-1]

print("Value iteration\nsweep     error  gamma^k bound    change  wrong actions")
for row in zip(sweeps, errors, bounds, changes, wrong, strict=True):
    print("{:5}  {:8.5f}  {:13.5f}  {:8.5f}  {:13}".format(*row))
print(f"The policy is optimal from sweep {settles}; the change falls below {threshold:.5f} at sweep {stops}.")
print("\nPolicy iteration\nround     error  wrong actions")
for row in zip(rounds, round_errors, round_wrong, strict=True):
    print("{:5}  {:8.5f}  {:13}".format(*row))

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.6), layout="constrained")
left.semilogy(sweeps, bounds, ":", color="black", label=r"bound, $\gamma^k \|V^*\|$")
left.semilogy(sweeps, errors, "o-", color="C0", label="value iteration: error")
left.semilogy(sweeps, changes, "--", color="C0", label="value iteration: largest change")
left.axhline(threshold, color="grey", linewidth=1, label="threshold of the stopping rule")
left.set(ylim=(threshold / 10, 2), title="The values", ylabel="largest over the states")
left.semilogy(rounds, round_errors, "s-", color="C1", label=f"policy iteration: exact in round {rounds[-1]}")
left.legend(loc="center left", bbox_to_anchor=(0.18, 0.38), frameon=False, fontsize="small")
right.plot(sweeps, wrong, "o-", label="value iteration")
right.plot(rounds, round_wrong, "s-", label="policy iteration")
right.set(title="The policy", ylabel=f"cells with a wrong action, of {live.sum()}")
right.legend(loc="upper center", bbox_to_anchor=(0.4, 1), frameon=False)
for ax in (left, right):
    ax.set(xlabel="sweep or round, k", xticks=sweeps[::2], xlim=(0.5, stops + 0.5))
    ax.axvline(settles, color="lightgrey", zorder=0)
    ax.axvline(stops, color="lightgrey", zorder=0)
    ax.secondary_xaxis("top").set_xticks([settles, stops], ["policy settles", "rule fires"])
figure.savefig("value_vs_policy_iteration.png", dpi=130)
print("\nSaved value_vs_policy_iteration.png")
