"""Jack's car rental (Sutton and Barto, Example 4.2): how many cars to move between two lots overnight.

A rental earns 10 and moving a car costs 2. Requests and returns are Poisson, with their tails kept whole.
"""

import argparse
from functools import cache
from itertools import product

import numpy as np
from scipy.stats import poisson

import planners
from gridmdp_envs import MDP

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="lots of 8 cars, not 20")
ROOM = 8 if parser.parse_args().quick else 20
LOTS = list(product(range(ROOM + 1), repeat=2))


def capped(mean, most):
    """The distribution of a Poisson count, where anything over `most` counts as `most`."""
    return np.append(poisson.pmf(np.arange(most), mean), poisson.sf(most - 1, mean))


@cache
def day(cars, requests, returns):
    """One lot's expected income, and the distribution of its cars in the evening."""
    rentals, evening = capped(requests, cars), np.zeros(ROOM + 1)
    for rented, chance in enumerate(rentals):
        evening[cars - rented :] += chance * capped(returns, ROOM - cars + rented)
    return 10 * rentals @ np.arange(cars + 1), evening


def moves(lots):
    return range(-min(lots[1], 5), min(lots[0], 5) + 1)


def step(lots, moved):
    first_income, first = day(min(lots[0] - moved, ROOM), requests=3, returns=3)
    second_income, second = day(min(lots[1] + moved, ROOM), requests=4, returns=2)
    reward = first_income + second_income - 2 * abs(moved)
    for chance, evening in zip(np.outer(first, second).ravel().tolist(), LOTS, strict=True):
        yield chance, evening, reward, False


rental = MDP.from_function(step, (0, 0), moves, gamma=0.9)
best = planners.policy_iteration(rental, initial_policy=dict.fromkeys(LOTS, 0))

print(f"Cars to move from the first lot (rows) to the second (columns), after {best.iterations} iterations")
for first in range(ROOM, -1, -1):
    row = (rental.actions[best.policy[rental.index((first, second))]] for second in range(ROOM + 1))
    print(f"{first:2} |", *(f"{moved:2}" for moved in row))
print("    ", *(f"{second:2}" for second in range(ROOM + 1)))
for lots in ((0, 0), (ROOM, ROOM)):
    print(f"V{lots} = {best.values[rental.index(lots)]:.6f}")
