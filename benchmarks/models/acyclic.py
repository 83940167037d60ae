"""Undiscounted problems with few cycles or none, of the kind that model checkers are given."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np

from gridmdp_envs import MDP

_Outcomes: TypeAlias = Iterator[tuple[float, Any, float, bool]]

_FRAME, _ATTEMPTS = 4, 5


def back_off(seed: int, scale: float = 1.0) -> MDP:
    """The least energy that sends a file over a channel that turns noisy and clear at random.

    After a loss the sender counts down a random wait, from a window that doubles, and the count stands still
    in noise. The last attempt's loss restarts the frame. So the cycles are many, and none leaves a frame.
    """
    rng, packets = np.random.default_rng(seed), max(2, round(600 * scale))
    turns = rng.uniform((0.05, 0.2), (0.15, 0.4)).tolist()
    energy = {"wait": 0.1, "whisper": 1.0, "shout": rng.uniform(2, 3)}
    losses = {"whisper": rng.uniform((0.2, 0.7), (0.4, 0.9), (packets, 2)).tolist()}
    losses["shout"] = (np.array(losses["whisper"]) ** 3).tolist()

    def sender(packet: int, attempt: int, count: int, noisy: int, action: str) -> list[tuple[float, Any]]:
        if action == "wait":
            return [(1.0, (packet, attempt, max(0, count - 1 + noisy)))]
        loss, window = losses[action][packet][noisy], 4 << attempt
        if attempt == _ATTEMPTS - 1:
            return [(1 - loss, (packet + 1, 0, 0)), (loss, (packet - packet % _FRAME, 0, 0))]
        retries = [(loss / window, (packet, attempt + 1, wait)) for wait in range(window)]
        return [(1 - loss, (packet + 1, 0, 0)), *retries]

    def step(state: tuple[int, int, int, int], action: str) -> _Outcomes:
        noisy = state[3]
        for chance, after in sender(*state, action):
            yield chance * (1 - turns[noisy]), (*after, noisy), -energy[action], after[0] == packets
            yield chance * turns[noisy], (*after, 1 - noisy), -energy[action], after[0] == packets

    def actions(state: tuple[int, int, int, int]) -> list[str]:
        return ["wait"] if state[2] else list(energy)

    return MDP.from_function(step, (0, 0, 0, 0), actions, gamma=1)


def job_scheduling(seed: int, scale: float = 1.0) -> MDP:
    """The least weighted waiting time of four kinds of job, with exponential durations, on two machines."""
    rates, weights = np.random.default_rng(seed).uniform(0.5, 2, (2, 4)).tolist()
    jobs = max(2, round(15 * scale**0.25) - 1)
    pairs = list(combinations_with_replacement(range(len(rates)), 2))

    def step(left: tuple[int, ...], running: tuple[int, ...]) -> _Outcomes:
        pace = sum(rates[kind] for kind in running)
        cost = sum(weight * count for weight, count in zip(weights, left, strict=True)) / pace
        for kind in running:
            after = (*left[:kind], left[kind] - 1, *left[kind + 1 :])
            yield rates[kind] / pace, after, -cost, not any(after)

    def actions(left: tuple[int, ...]) -> list[tuple[int, ...]]:
        if sum(left) == 1:
            return [(left.index(1),)]
        return [
            (first, second) for first, second in pairs if left[first] and left[second] > (first == second)
        ]

    return MDP.from_function(step, (jobs,) * len(rates), actions, gamma=1)


def dice_game(seed: int, scale: float = 1.0) -> MDP:
    """The best chance in solitaire Pig with a loaded die: roll on, or bank the points that a 1 loses."""
    bust, *faces = np.random.default_rng(seed).dirichlet(np.full(6, 50)).tolist()
    goal, all_turns = max(8, round(130 * scale ** (1 / 3))), max(2, round(13 * scale ** (1 / 3)))

    def step(state: tuple[int, int, int], action: str) -> _Outcomes:
        turns, needed, points = state
        chance, banked = (1.0, points) if action == "bank" else (bust, 0)
        yield chance, (turns - 1, needed - banked, 0) if turns > 1 else "lost", 0.0, turns == 1
        for face, chance in enumerate(faces if action == "roll" else (), 2):
            won = points + face >= needed
            yield chance, "won" if won else (turns, needed, points + face), float(won), won

    def actions(state: tuple[int, int, int]) -> list[str]:
        return ["roll", "bank"] if state[2] else ["roll"]

    return MDP.from_function(step, (all_turns, goal, 0), actions, gamma=1, goals=["won"])


def knapsack(seed: int, scale: float = 1.0) -> MDP:
    """The best expected profit from a row of offers, each of up to three like items.

    An offer's items are light or heavy, which shows once they are packed. If they overflow, packing ends.
    """
    rng, offers = np.random.default_rng(seed), max(4, round(250 * scale**0.5))
    light, extra, stock = rng.integers(1, 4, (3, offers)).tolist()
    heavy_chance, profit = rng.uniform((0.2, 1), (0.8, 3), (offers, 2)).T.tolist()

    def step(state: tuple[int, int], taken: int) -> _Outcomes:
        offer, room = state
        for chance, weight in (1 - heavy_chance[offer], 0), (heavy_chance[offer], extra[offer]):
            left = room - taken * (light[offer] + weight)
            over = left <= 0 or offer + 1 == offers
            yield chance, "packed" if over else (offer + 1, left), taken * profit[offer] * (left >= 0), over

    def actions(state: tuple[int, int]) -> range:
        offer, room = state
        return range(min(stock[offer], room // light[offer]) + 1)

    return MDP.from_function(step, (0, 3 * offers), actions, gamma=1)
