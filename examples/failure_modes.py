"""Four ways in which dynamic programming misleads, each measured against the exact answer."""

import argparse

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

import planners
from gridmdp_envs import MDP

EPSILON = 1e-3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use smaller maps and fewer trials")
quick = parser.parse_args().quick

figure, axes = plt.subplots(2, 2, figsize=(12, 9.5), layout="constrained")


def loss(problem, policy):
    """The most that a policy loses in any state."""
    return max(0.0, (planners.solve(problem, 1e-10).values - planners.evaluate(problem, policy)).max())


# 1. Far from the goal, every action is worth less than epsilon. So compare values, never actions.
side = 40 if quick else 80
env = gym.make("gridmdp_envs:GridMDP-Random-v0", size=side, gamma=0.9)
first, second = planners.value_iteration(env, EPSILON).policy, planners.policy_iteration(env, EPSILON).policy
live, differ = env.unwrapped.live, first != second
print(f"1. At {side}x{side}, two epsilon-optimal policies differ in {differ[live].mean():.0%} of cells.")
print(f"   They lose at most {loss(env, first):.1e} and {loss(env, second):.1e}; epsilon is {EPSILON:.0e}.")
ax = axes[0, 0]
colours = ListedColormap(["dimgrey", "whitesmoke", "C1"])
ax.imshow(np.where(live, 1 + differ, 0).reshape(side, side), cmap=colours, vmin=0, vmax=2)
ax.set(xticks=[], yticks=[], xlabel="orange: value and policy iteration differ; the goal is top right")
ax.set_title(f"1. Two epsilon-optimal policies differ in {differ[live].mean():.0%} of cells")

# 2. After a sweep that changes the values by d, the error can still be d gamma / (1 - gamma).
print(f"\n2. Stopping on the obstacle map at the first change below {EPSILON}:")
print("    gamma  error then  error under the proper rule")
gammas, errors = (0.5, 0.9, 0.99) if quick else (0.5, 0.9, 0.99, 0.999, 0.9999), []
for gamma in gammas:
    env = gym.make("gridmdp_envs:GridMDP-Obstacles-v0", gamma=gamma)
    # The proper rule stops below epsilon (1 - gamma) / (2 gamma), so this epsilon makes it the naive one.
    naive = planners.value_iteration(env, EPSILON * 2 * gamma / (1 - gamma))
    proper, exact = planners.value_iteration(env, EPSILON), planners.policy_iteration(env)
    errors.append([np.abs(solution.values - exact.values).max() for solution in (naive, proper)])
    print(f"   {gamma:6}  {errors[-1][0]:10.4f}  {errors[-1][1]:27.4f}")
ax = axes[0, 1]
labels = [f"stop at a change below {EPSILON}", rf"stop below ${EPSILON}\,(1-\gamma)\,/\,2\gamma$"]
ax.semilogy([str(gamma) for gamma in gammas], errors, "o-", label=labels)
ax.set(title="2. Near gamma 1, a small change is no small error", xlabel="gamma", ylabel="true error")
ax.legend(frameon=False)

# 3. Acting greedily on values that are off by delta loses at most 2 gamma delta / (1 - gamma).
grid, rng = MDP.from_env(gym.make("gridmdp_envs:GridMDP-v0")), np.random.default_rng(0)
gamma, exact, trials = grid.gamma, planners.solve(grid).values, 10 if quick else 300


def greedy_loss(mdp, rough_values):
    """The loss of the policy that is greedy in `rough_values`."""
    P, R = mdp.to_arrays()
    return loss(mdp, (R + mdp.gamma * P @ rough_values).argmax(axis=1))


def trap(delta):
    """State 0 can leave for free, or stay and pay just less than errors of +delta and -delta can hide."""
    P = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    return MDP.from_arrays(P, [[-0.999 * 2 * gamma * delta, 0], [0, 0]], gamma=gamma, actions_first=False)


print(f"\n3. The loss of a greedy policy, at gamma {gamma}:")
print(f"   delta   bound  two-state trap  reference grid, worst of {trials}")
deltas, losses = np.array([0.003, 0.01, 0.03, 0.1, 0.3]), []
bounds = 2 * gamma * deltas / (1 - gamma)
for delta, bound in zip(deltas, bounds, strict=True):
    noises = rng.choice([-delta, delta], (trials, grid.n_states))
    worst = max(greedy_loss(grid, exact + noise) for noise in noises)
    losses.append((greedy_loss(trap(delta), np.array([delta, -delta])), worst))
    print(f"   {delta:5}  {bound:6.3f}  {losses[-1][0]:14.3f}  {worst:14.4f}")
ax = axes[1, 0]
ax.loglog(deltas, bounds, color="black", label=r"bound, $2\gamma\delta\,/\,(1-\gamma)$")
ax.loglog(deltas, losses, "o", label=["a two-state trap", f"reference grid, worst of {trials} random errors"])
ax.loglog(deltas, deltas, ":", color="grey", label=r"$\delta$ itself")
ax.set(title="3. A greedy policy magnifies errors", xlabel=r"error of the values, $\delta$", ylabel="loss")
ax.legend(frameon=False, loc="upper left", fontsize="small")

# 4. In place, news of the goal crosses the maze in one sweep, but only if the updates run its way.
side = 15 if quick else 41
env = gym.make("gridmdp_envs:GridMDP-Maze-v0", size=side, slip=0)
towards_goal = np.argsort(planners.solve(env).values)
sweeps = {
    "not in place": planners.value_iteration(env, EPSILON).iterations,
    "towards the goal": planners.gauss_seidel(env, EPSILON, order=towards_goal).iterations,
    "row by row": planners.gauss_seidel(env, EPSILON).iterations,
    "away from the goal": planners.gauss_seidel(env, EPSILON, order="distance").iterations,
}
print(f"\n4. Sweeps on a {side}x{side} maze without slip, by order of updates:")
for order, count in sweeps.items():
    print(f"   {order:18}  {count:4}")
ax = axes[1, 1]
ax.bar_label(ax.bar(list(sweeps), list(sweeps.values())))
ax.set(title=f"4. The order of updates on a {side}x{side} maze", ylabel="sweeps")

figure.savefig("failure_modes.png", dpi=110)
print("\nSaved failure_modes.png")
