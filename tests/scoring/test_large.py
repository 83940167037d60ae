"""The routes that only large models take, on middling ones, against plain sums over dense arrays."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse import csr_array

import planners
from gridmdp_envs import MDP
from gridmdp_envs.model import Outcomes
from planners.kernels import changes
from planners.scoring import best, flow, optimum

SIZE = 900
GOAL, PIT = SIZE - 1, SIZE - 2


class Counter:
    """A counter that three actions move by a few, at random. It is won at the top and lost at some places."""

    def __init__(self, seed, *, risk=0.0, cost=0.0, prize=3.0, start=0, jumps=False):
        rng, shape = np.random.default_rng(seed), (SIZE, 3, 3)
        moves = np.array([[3, 1, 0], [1, -2, 7], [-1, 0, -2]])
        target = np.clip(np.arange(SIZE)[:, None, None] + moves, 0, GOAL)
        if jumps:
            target[:, 2, 0] = np.maximum(0, target[:, 2, 0] - rng.integers(40, size=SIZE))
        target[target == PIT] = GOAL
        target[:, 1:][rng.random((SIZE, 2, 3)) < 0.01] = PIT
        target[rng.random(shape) < risk] = PIT
        target[PIT:] = np.array([PIT, GOAL])[:, None, None]
        chance, ends = rng.dirichlet([4, 4, 4], shape[:2]), target >= PIT
        reward = np.select([target == GOAL, target == PIT], [prize, -1.0], -cost)
        reward[PIT:] = 0
        self.initial, self.P = np.eye(1, SIZE, start)[0], np.zeros((SIZE, 3, SIZE))
        np.add.at(self.P, (*np.indices(shape)[:2], target), chance * ~ends)
        self.R, self.wins = (chance * reward).sum(axis=2), (chance * (target == GOAL)).sum(axis=2)
        table = Outcomes(np.arange(0, 9 * SIZE + 1, 3), *(x.ravel() for x in (chance, target, reward, ends)))
        self.mdp = MDP(table, 3, gamma=0.995, initial=self.initial, goals=[GOAL])

    def best(self, rewards, horizon):
        moves, values = csr_array(self.P.reshape(-1, SIZE)), np.zeros(SIZE)
        for _ in range(horizon):
            values = (rewards + (moves @ values).reshape(SIZE, 3)).max(axis=1)
        return self.initial @ values

    def visits(self, table, horizon):
        moves, mass, visits = csr_array(np.einsum("sa,sat->ts", table, self.P)), self.initial, 0
        for _ in range(horizon):
            visits, mass = visits + mass, moves @ mass
        return visits[:, None] * table, mass.sum()

    def value(self, table):
        moves = np.eye(SIZE) - 0.995 * np.einsum("sa,sat->st", table, self.P)
        return self.initial @ np.linalg.solve(moves, (table * self.R).sum(axis=1))


@pytest.fixture(autouse=True)
def _every_model_is_large(monkeypatch):
    monkeypatch.setattr(flow, "_COSTLY", 0)
    monkeypatch.setattr(flow, "_MOVES_PER_STATE", 10**6)
    monkeypatch.setattr(optimum, "_MANY_STATES", 0)


@pytest.mark.parametrize(
    ("horizon", "settings"),
    [
        (900, {}),
        (430, {}),  # too short to be sure of the prize
        (140, {}),  # the prize is all but out of reach
        (700, {"risk": 0.01}),
        (700, {"cost": 0.001}),
        (700, {"prize": 1e25, "risk": 0.1}),
        (700, {"jumps": True}),
    ],
)
def test_figures_match_plain_sums(horizon, settings):
    task = Counter(horizon, **settings)
    uniform, fastest = np.full((SIZE, 3), 1 / 3), np.eye(3)[np.zeros(SIZE, int)]
    most, surest = task.best(task.R, horizon), task.best(task.wins, horizon)
    optimal = np.eye(3)[optimum.optimum(task.mdp).policy]
    for table in fastest, 0.7 * optimal + 0.3 * uniform:
        result, (visits, in_play) = planners.score(task.mdp, table, horizon), task.visits(table, horizon)
        size = abs(most) + (visits * np.abs(task.R)).sum()
        assert (result.best_return, result.best_success) == pytest.approx((most, surest), rel=1e-11, abs=0)
        assert result.expected_return == pytest.approx((visits * task.R).sum(), abs=1e-12 * size)
        assert result.success == pytest.approx((visits * task.wins).sum(), abs=1e-12 * surest)
        assert (result.timeout, result.expected_length) == pytest.approx((in_play, visits.sum()), rel=1e-11)
        assert result.value == pytest.approx(task.value(table), abs=result.error_bound)
    won = (task.visits(optimal, horizon)[0] * task.wins).sum()
    assert result.optimum_success == pytest.approx(won, abs=1e-12 * surest)


def test_a_sure_prize_is_proven_from_a_corridor_alone(monkeypatch):
    task, looked_at = Counter(1, start=820), []

    def spy(model, horizon, earliest, *rest):
        looked_at.append((earliest < np.inf).sum())
        return changes.first_values(model, horizon, earliest, *rest)

    monkeypatch.setattr(best, "first_values", spy)
    result = planners.score(task.mdp, np.zeros(SIZE, int), 500)
    assert (result.best_return, result.best_success) == pytest.approx((3, 1), rel=1e-15)
    assert len(looked_at) == 1
    assert looked_at[0] < SIZE / 4


@pytest.mark.parametrize("lose", [1e-6, 1e-15])
def test_faint_visits_are_all_that_is_left_out(lose):
    task, table = Counter(2, start=300), np.full((SIZE, 3), 1 / 3)
    moves = np.eye(SIZE) - 0.995 * np.einsum("sa,sat->ts", table, task.P)
    missing = np.linalg.solve(moves, task.initial) - flow.visits_until_faint(
        task.mdp, table, task.initial, lose
    )
    assert np.abs(missing).sum() <= lose / (1 - 0.995) + 1e-11


def test_each_map_of_a_large_family_keeps_its_own_digits(monkeypatch):
    def scored(seeds):
        env = gym.make("GridMDP-Random-v0", size=6, map_seed=seeds, max_episode_steps=300)
        return planners.score(env, np.full(env.unwrapped.R.shape, 0.25))

    parts = scored(range(4)).parts
    monkeypatch.setattr(flow, "_COSTLY", np.inf)
    for seed, part in parts.items():
        alone = scored(seed)
        for name in "expected_return", "success", "failure", "timeout", "best_success":
            assert getattr(part, name) == pytest.approx(getattr(alone, name), rel=0, abs=1e-12)


def test_the_optimum_scored_as_an_agent():
    task = Counter(3, risk=0.001)
    policy = optimum.optimum(task.mdp).policy
    won = (task.visits(np.eye(3)[policy], 500)[0] * task.wins).sum()
    assert planners.score(task.mdp, policy, 500).optimum_success == pytest.approx(won, rel=1e-11)
