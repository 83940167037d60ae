"""Inventory control: how much to order each morning, when demand is random and unmet demand is lost.

Each delivery has a fixed cost, so the best policy waits until stock is at most s and then orders up to S.
"""

import argparse

from scipy.stats import binom

import planners
from gridmdp_envs import MDP

PRICE, UNIT_COST, DELIVERY_COST, HOLDING_COST = 5.0, 2.0, 12.0, 0.25
DEMAND = binom.pmf(range(11), 10, 0.4)  # ten customers a day, who each buy one with probability 0.4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="a shelf of 20, not 40")
SHELF = 20 if parser.parse_args().quick else 40


def step(stock, order):
    cost = DELIVERY_COST * (order > 0) + UNIT_COST * order
    for demand, chance in enumerate(DEMAND):
        sold = min(demand, stock + order)
        left = stock + order - sold
        yield chance, left, PRICE * sold - cost - HOLDING_COST * left, False


shop = MDP.from_function(step, 0, lambda stock: range(SHELF - stock + 1), gamma=0.98)
best = planners.solve(shop)

print(f"From an empty shelf, the best policy is worth {best.start_value:.2f}.")
for stock, action in zip(shop.states, best.policy, strict=True):
    if order := shop.actions[action]:
        print(f"With {stock} in stock it orders {order}, up to {stock + order}.")

rules = {
    "Topping up to 6 every day": {stock: max(6 - stock, 0) for stock in shop.states},
    "Filling the shelf when it is empty": {stock: 0 if stock else SHELF for stock in shop.states},
}
for name, rule in rules.items():
    result = planners.score(shop, rule)
    print(f"\n{name} loses {result.regret:.2f}. Its costliest mistake:\n{result.mistakes[0]}")
