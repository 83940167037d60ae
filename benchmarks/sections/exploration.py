"""PSRL and UCBVI beside the plain NumPy versions that a paper's code would hold."""

from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np

import planners
from benchmarks.tables import Row, Seconds, Table, compared
from benchmarks.timing import Settings, require_agreement, timed, timed_warm
from gridmdp_envs.model.arrays import Floats

_RIVER, _LIMIT = "GridMDP-RiverSwim-v0", 20
_BEST_RETURN = 3.397264
_Planner = Callable[[Floats, Floats, Floats, np.random.Generator], Floats]


def exploration(settings: Settings) -> Table:
    """One seed of each learner, on one core."""
    env, episodes = gym.make(_RIVER), settings.count(10_000, 1000)
    rows: list[Row] = []
    for name, planner in ("psrl", _psrl), ("ucbvi", _ucbvi):
        train = partial(planners.train, env, name, episodes=episodes, seeds=[settings.seed], checkpoints=10)
        ours, theirs = timed_warm(train), timed(partial(partial, _learn, planner, episodes, settings.seed))
        for who, returns in ("our", ours.answer.samples("returns")[0]), ("NumPy's", theirs.answer):
            late = returns[episodes // 2 :].mean()
            require_agreement(f"the late return of {who} {name}", late, _BEST_RETURN, 0.25 * _BEST_RETURN)
        row = compared(Seconds(ours.seconds / episodes), {"NumPy": Seconds(theirs.seconds / episodes)})
        rows.append({"per episode": f"`{name}` on RiverSwim"} | row)
    note = (
        f"Each side takes {episodes:,} episodes with one seed, and must come within a quarter of the best"
        " return over the second half. The peer is a plain NumPy version. Our time includes 10 exact"
        " checkpoints."
    )
    return Table("Exploration", note, rows)


def _learn(planner: _Planner, episodes: int, seed: int) -> Floats:
    """Each episode's return. `planner` gets the counts, the rewards' sums, and those of their squares."""
    env, rng, returns = gym.make(_RIVER).unwrapped, np.random.default_rng(seed), np.zeros(episodes)
    counts, sums, squares = np.zeros((6, 2, 6)), np.zeros((6, 2)), np.zeros((6, 2))
    env.reset(seed=seed)
    for episode in range(episodes):
        q, state = planner(counts, sums, squares, rng), env.reset()[0]
        for actions in (q + 1e-9 * rng.random(q.shape)).argmax(axis=2).tolist():  # ties fall at random
            after, paid, *_ = env.step(action := actions[state])
            counts[state, action, after] += 1
            sums[state, action] += float(paid)
            squares[state, action] += float(paid) ** 2
            state, returns[episode] = after, returns[episode] + float(paid)
    return returns


def _psrl(counts: Floats, sums: Floats, squares: Floats, rng: np.random.Generator) -> Floats:
    n, weights = counts.sum(axis=2), rng.gamma(counts + 1 / 6)
    precision = rng.gamma(1 + n / 2, 2 / (1 + squares - sums**2 / (n + 1)))
    P, R = (
        weights / weights.sum(axis=2, keepdims=True),
        rng.normal(sums / (n + 1), ((n + 1) * precision) ** -0.5),
    )
    q = np.zeros((_LIMIT + 1, *R.shape))
    for step in reversed(range(_LIMIT)):
        q[step] = R + P @ q[step + 1].max(axis=1)
    return q[:-1]


def _ucbvi(counts: Floats, sums: Floats, squares: Floats, rng: np.random.Generator) -> Floats:
    n = np.maximum(counts.sum(axis=2), 1)
    P, R = counts / n[..., None], sums / n + n**-0.5
    q = np.zeros((_LIMIT + 1, *R.shape))
    for step in reversed(range(_LIMIT)):
        q[step] = np.minimum(R + (_LIMIT - step) / n + P @ q[step + 1].max(axis=1), _LIMIT - step)
    return q[:-1]
