"""`tabulate` on toy-text with `P` hidden, on wrappers, and on classes as people write them."""

import copy
import math
import pickle
import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import planners
from gridmdp_envs import MDP, tabulate
from planners import RecordRegret, score, solve
from tests.scoring.oracles import Listed
from tests.sources.classes import Dungeon, Hidden, Walk, assert_mean, returns


def merged(row):
    shares = Counter()
    for probability, *outcome in row:
        shares[tuple(outcome)] += probability
    return {outcome: share for outcome, share in shares.items() if share}


def assert_same_table(truth, P, initial, n_live):
    model = truth.unwrapped
    assert model.initial_state_distrib == approx(np.asarray(initial), abs=1e-13)
    assert model.live.sum() == n_live
    for state in np.flatnonzero(model.live).tolist():
        for action, row in P[state].items():
            assert merged(model.P[state][action]) == approx(merged(row), abs=1e-13)


@pytest.mark.parametrize(
    ("name", "keywords", "n_live"),
    [("FrozenLake8x8-v1", {}, 53), ("Taxi-v4", {"is_rainy": True}, 400), ("CliffWalkingSlippery-v1", {}, 37)],
)
def test_a_hidden_P_comes_back(name, keywords, n_live):
    env = gym.make(name, **keywords).unwrapped
    assert_same_table(tabulate(Hidden(env), gamma=0.9), env.P, env.initial_state_distrib, n_live)


@settings(max_examples=15)
@given(st.integers(2, 60), st.integers(0, 2**32))
def test_so_does_a_random_one(size, seed):
    rng = np.random.default_rng(seed)

    def row(state):
        targets = [(state + 1) % size, *rng.integers(size, size=2).tolist()]
        shares, ends = rng.dirichlet([0.5] * 3), [False, *(rng.random(2) < 0.2).tolist()]
        return list(zip(shares, targets, rng.normal(size=3).tolist(), ends, strict=True))

    P, initial = {s: {a: row(s) for a in range(2)} for s in range(size)}, rng.dirichlet([1] * size)
    assert_same_table(tabulate(Hidden(Listed(P, initial)), gamma=0.9), P, initial, size)


@pytest.mark.parametrize(
    ("moves", "chance"),
    [
        (lambda r: r.random() < 0.3, 0.3),
        (lambda r: np.float64(0.3) >= r.random(), 0.3),
        (lambda r: 0.2 < r.uniform() <= 0.7, 0.5),
        (lambda r: 1 - 2 * r.uniform(1, 3) > -2, 0.25),
        (lambda r: int(r.random() * 5) == 3, 0.2),
        (lambda r: round(r.uniform(-1, 1)) == 0, 0.5),
        (lambda r: math.floor(r.uniform(0, 2.5)) == 2, 0.2),
        (lambda r: np.floor(r.random() * 5) == 3, 0.2),
        (lambda r: np.rint(r.uniform(-1, 1)) == 0, 0.5),
        (lambda r: np.searchsorted([0.1, 0.5, 0.8], r.random()) == 2, 0.3),
        (lambda r: (r.random(3) < 0.5).sum() == 2, 3 / 8),
        (lambda r: r.integers(1, 6, 2, endpoint=True).sum() == 7, 1 / 6),
        (lambda r: r.integers([0, 1], [2, 4]).tolist() == [1, 1], 1 / 6),
        (lambda r: r.choice(["a", "b", "c"], p=[0.5, 0, 0.5]) != "a", 0.5),
        (lambda r: 2 in r.choice(3, 2, replace=False, p=[0.5, 0.3, 0.2]), 0.2 + 0.5 * 0.4 + 0.3 * 2 / 7),
        (lambda r: r.choice([(0, 1), (1, 0)])[0], 0.5),
        (lambda r: r.permutation(4)[:2].tolist() == [2, 0], 1 / 12),
        (lambda r: r.shuffle(cards := list("abc")) or cards[0] == "c", 1 / 3),
        (lambda r: r.binomial(4, 0.25) == 1, 4 * 0.25 * 0.75**3),
        (lambda r: r.multinomial(1, [0.2, 0.8]).argmax() == 0, 0.2),
        (lambda r: r.multinomial(1, [0.2, 0.3]).argmax() == 0, 0.2),  # the last takes what is left
        (lambda r: r.random() < 1e-12, 1e-12),
        (lambda r: r.multinomial(1, [0.2, 0.8], size=2)[:, 0].all(), 0.04),
        (lambda r: r.multinomial([1, 2], [[0.2, 0.8], [0.5, 0.5]])[:, 0].sum() == 3, 0.05),
        (lambda r: r.integers(-1.5, 2.5) == 0, 1 / 3),
        (lambda r: r.integers(np.int8(-65), np.int8(65)) == 0, 1 / 130),
        (lambda r: r.uniform(0, r.integers(2)) > 0, 0.5),
        (lambda r: math.ceil(r.random() * r.integers(2)) == 0, 0.5),
        (lambda r: r.choice(4, replace=False, shuffle=False) == 0, 0.25),
        (lambda r: r.permutation([[0, 1, 2], [3, 4, 5]], axis=1)[1, 0] == 5, 1 / 3),
        (lambda r: r.shuffle(x := np.arange(6).reshape(2, 3), axis=1) or x[1, 0] == 5, 1 / 3),
        (lambda r: r.permuted([[0, 1], [2, 3]], axis=1)[:, 0].sum() == 4, 0.25),
        (lambda r: r.hypergeometric(3, 2, 2) == 2, 3 / 5 * 2 / 4),
        (lambda r: r.binomial(1100, 1e-4) == 0, (1 - 1e-4) ** 1100),
        (lambda r: np.round(r.uniform(-2, 2)) == 2, 1 / 8),
        (lambda r: np.trunc(r.uniform(-2, 2)) == 0, 0.5),
        (lambda r: int(np.clip(r.uniform(-1, 4), 0, 2)) == 2, 0.4),
    ],
)
def test_every_finite_draw_has_its_probability(moves, chance):
    P = tabulate(Walk(lambda env: moves(env.np_random)), gamma=1).unwrapped.P
    assert merged(P[1][1]) == approx({(2, 0, False): chance, (1, 0, False): 1 - chance}, rel=1e-9, abs=0)


def wandering(observation):
    return [0.1, 0.3, 0.1, 0.5] if observation["key"] else [0.4, 0.1, 0.1, 0.4]


def test_a_class_of_ones_own():
    env = Dungeon()
    truth = tabulate(env, gamma=0.95)
    assert not hasattr(env, "cell") and env.episodes == 0
    assert truth.spec.max_episode_steps == 15 and truth.unwrapped.live.sum() == 22
    assert truth.observation_space == env.observation_space
    result = score(env, wandering, gamma=0.95)
    assert result.expected_return == approx(score(truth, wandering).expected_return)
    assert_mean(returns(env, wandering, 600), result.expected_return)
    assert_mean(returns(truth, wandering, 600), result.expected_return)
    assert str(result.mistakes[0]).startswith("(('cell', (")


def test_the_optimal_plan_earns_the_best_return_in_the_real_environment():
    env, truth = Dungeon(8), tabulate(Dungeon(8), gamma=1)
    plan, mdp = planners.backward_induction(truth), truth.unwrapped.mdp

    def follows(seen):
        return np.eye(4)[plan(mdp.index((("cell", tuple(seen["cell"])), ("key", seen["key"]))), env.steps)]

    assert_mean(returns(env, follows, 600), score(truth, plan).best_return)


def test_the_result_is_one_of_our_environments():
    env = wrappers.TransformObservation(Dungeon(), lambda seen: seen, None)
    truth = tabulate(env, gamma=0.9)
    check_env(truth.unwrapped, skip_render_check=True)
    truth.reset(seed=1)
    for twin in (pickle.loads(pickle.dumps(truth)), copy.deepcopy(truth)):
        assert twin.unwrapped.P == truth.unwrapped.P and twin.unwrapped.s == truth.unwrapped.s
    envs = gym.make_vec(truth.spec, 2000, autoreset_mode="SameStep")
    seen, _ = envs.reset(seed=0)
    totals, running, rng = np.zeros(2000), np.ones(2000, bool), np.random.default_rng(0)
    for _ in range(15):
        assert seen in envs.observation_space
        seen, rewards, terminated, truncated, _ = envs.step(rng.integers(4, size=2000))
        totals, running = totals + running * rewards, running & ~(terminated | truncated)
    assert not running.any()
    assert_mean(totals, score(truth, lambda seen: [0.25] * 4).expected_return)


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_it_draws_with_the_originals_pictures(mode):
    env = wrappers.TransformReward(gym.make("FrozenLake-v1", render_mode=mode), lambda reward: reward - 1)
    truth = tabulate(env, gamma=0.9)
    env.reset(seed=0)
    truth.reset(seed=0)
    assert np.array_equal(truth.render(), env.render())
    assert np.array_equal(pickle.loads(pickle.dumps(truth)).render(), env.render())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.StickyAction(env, 0.4),
        lambda env: wrappers.StickyAction(env, 0.3, (1, 3)),
        lambda env: wrappers.TransformReward(env, lambda reward: 3 * reward - 0.05),
        lambda env: wrappers.TransformAction(env, lambda action: 3 - action, env.action_space),
        lambda env: wrappers.MaxAndSkipObservation(wrappers.FlattenObservation(env), 2),
        lambda env: wrappers.FrameStackObservation(wrappers.StickyAction(env, 0.2), 2),
    ],
)
def test_wrappers_are_scored_as_they_behave(wrap):
    env = wrap(gym.make("FrozenLake-v1", desc=["SFF", "FHG"], success_rate=0.7, max_episode_steps=6))

    def agent(seen):
        return np.roll([0.15, 0.3, 0.4, 0.15], int(np.ravel(seen)[0]) % 2)

    assert_mean(returns(env, agent, 1200), score(env, agent, gamma=0.9).expected_return)


@pytest.mark.slow
def test_a_fickle_passenger():
    env = gym.make("Taxi-v4", fickle_passenger=True)
    table = planners.greedy(solve(gym.make("Taxi-v4"), gamma=0.99).q, explore=0.1)
    result = score(env, table, gamma=0.99)
    assert_mean(returns(env, lambda state: table[state], 1000), result.expected_return)
    assert "does not follow its P" in str(result)


def test_tables_and_dicts_go_by_observation_where_the_state_holds_more():
    env = wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.25)
    best = solve(env.env, gamma=0.9)
    expected = score(env, lambda state: best(state), gamma=0.9)
    for agent in (best, best.policy, dict(enumerate(best.policy.tolist())), best.policy.reshape(4, 4)):
        assert score(env, agent, gamma=0.9).value == approx(expected.value)
    assert "look the same" in str(expected) and "last_action=" in str(expected)


def test_regret_is_recorded_on_a_class_of_ones_own():
    env = RecordRegret(Dungeon(200), gamma=0.9)
    rng, sums = np.random.default_rng(0), []
    observation, _ = env.reset(seed=0)
    while len(sums) < 300:
        observation, _, terminated, truncated, info = env.step(rng.choice(4, p=wandering(observation)))
        if terminated or truncated:
            sums.append(info["episode_regret"])
            observation, _ = env.reset()
    assert_mean(np.array(sums), score(env, wandering, gamma=0.9).regret)


class Counting(Walk):
    def __init__(self, rule, **keywords):
        super().__init__(lambda env: env.np_random.random() < 0.5, **keywords)
        self.rule = rule

    def reset(self, **keywords):
        self.t = 0
        return super().reset(**keywords)

    def step(self, action):
        self.t += 1
        x, reward, terminated, _, info = super().step(action)
        return x, *self.rule(self.t, reward, terminated), info


@pytest.mark.parametrize(
    ("rule", "limit", "is_state", "best"),
    [
        (lambda t, r, end: (r, end, t >= 4), 4, False, 5 / 16),
        (lambda t, r, end: (r, end, not end and 4 - t == 0), 4, False, 5 / 16),
        (lambda t, r, end: (r, end, False), None, False, 1),
        (lambda t, r, end: (r, end or t > 3, False), None, True, 5 / 16),
        (lambda t, r, end: (r / t, end, t == 4), 4, True, 1 / 24 + 3 / 64),
        (lambda t, r, end: (r * (t < 4), end, t == 9), 9, True, 1 / 8),
    ],
)
def test_a_step_counter_is_a_time_limit_unless_more_depends_on_it(rule, limit, is_state, best):
    truth = tabulate(Counting(rule), gamma=1)
    assert truth.spec.max_episode_steps == limit and (truth.unwrapped.nS > 4) == is_state
    assert score(truth, lambda x: 1, limit or 300).expected_return == approx(best)


def test_a_wrapper_that_reads_the_time_limit():
    class Fined(gym.Wrapper):
        def step(self, action):
            x, reward, terminated, truncated, info = self.env.step(action)
            return x, reward - (truncated and not terminated), terminated, truncated, info

    env = Fined(wrappers.TimeLimit(Walk(lambda env: env.np_random.random() < 0.5), 4))
    result = score(env, lambda x: 1, gamma=1)
    assert (result.expected_return, result.timeout) == approx((5 / 16 - 11 / 16, 11 / 16))


def test_a_large_array_that_changes_in_place_and_an_ezpickle():
    class Coins(Walk, EzPickle):
        def __init__(self):
            Walk.__init__(self)
            EzPickle.__init__(self)
            self.worth = 1

        def reset(self, **keywords):
            self.coins = np.ones((60, 60))
            return super().reset(**keywords)

        def step(self, action):
            x, _, *rest = super().step(action)
            reward, self.coins[0, x] = self.worth * self.coins[0, x], 0
            return x, reward, *rest

    env = Coins()
    env.worth = 2
    assert solve(env, gamma=1).start_value == approx(8)


def test_an_action_that_fails_where_the_mask_forbids_it_is_unavailable():
    P = np.array([[[0.5, 0.5], [0.0, 1.0]], [[0.0, 1.0], [0.0, 1.0]]])
    mdp = MDP.from_arrays(P, [[5, 10], [-1, -np.inf]], gamma=0.95, actions_first=False)
    env = wrappers.TransformReward(gym.make("GridMDP-Tabular-v0", mdp=mdp), lambda reward: 2 * reward)
    assert solve(env).values == approx([-120 / 7, -40])


def test_old_course_code():
    class Old:
        def __init__(self):
            self.P, self.nA = gym.make("FrozenLake-v1").unwrapped.P, 4

    class Running(Old):
        def reset(self):
            self.s = 4
            return self.s

        def step(self, action):
            row = self.P[self.s][action]
            _, self.s, reward, done = random.choices(row, [outcome[0] for outcome in row])[0]
            return self.s, reward, done, {}

    values = solve(Old(), gamma=0.99).values
    assert values[0] == approx(0.542026, abs=1e-6)
    assert solve(Running(), gamma=0.99).start_value == approx(values[4])
    model = gym.make("GridMDP-v0").unwrapped
    assert (model.nS, model.nA) == (25, 4)


@pytest.mark.parametrize(("keywords", "value"), [({}, -0.0431131054), ({"sab": False}, -0.0465559771)])
def test_blackjack(keywords, value):
    env = wrappers.TimeLimit(gym.make("Blackjack-v1", **keywords), 30)
    truth = tabulate(env, gamma=1)
    assert solve(env, gamma=1).start_value == solve(truth).start_value == approx(value, abs=1e-10)
    table = np.tile([0.2, 0.8], (32, 11, 2, 1))
    table[17:] = 0.9, 0.1
    result = score(env, table, gamma=1)
    assert result.value == approx(score(truth, lambda hand: table[hand]).value)
    assert_mean(returns(env, lambda hand: table[hand], 2000), result.expected_return)


class Logged(Walk):
    def reset(self, **keywords):
        self.log, self.has_turned = [], False
        return super().reset(**keywords)

    def step(self, action):
        self.log.append(self.entry(action))
        self.has_turned |= self.x == 2 and action == 0
        x, reward, *rest = super().step(action)
        return x, reward * (1 + self.has_turned), *rest

    def entry(self, action):
        return action


class Ticks(Logged):
    def entry(self, action):
        return "tick"


class Totalled(Walk):
    total = 0.0

    def step(self, action):
        self.total += 0.5 + action
        return super().step(action)


OUTSIDE, GENERATOR = [0], np.random.default_rng(0)


class Leaky(Walk):
    def step(self, action):
        OUTSIDE[0] += 1
        x, reward, *rest = super().step(action)
        return x, reward + (OUTSIDE[0] > 50), *rest


class ModuleGenerator(Walk):
    def step(self, action):
        return super().step(action if GENERATOR.random() < 0.9999 else 0)


class Redrawing(Walk):
    def reset(self, **keywords):
        super().reset(**keywords)
        while self.x == 0:
            self.x = int(self.np_random.integers(3))
        return self.x, {}


def with_own_generator(generator):
    env = Walk(lambda env: env.generator.random() < 0.5)
    env.generator = generator
    return env


@pytest.mark.parametrize(
    ("make", "keywords", "message"),
    [
        (lambda: gym.make("CartPole-v1"), {}, "continuous random number"),
        (lambda: gym.make("CartPole-v1"), {"seeds": [0]}, "attribute state .* continuous"),
        (lambda: gym.make("Pendulum-v1"), {}, "not Discrete"),
        (lambda: Walk(lambda env: np.random.rand() < 0.9999), {}, "global random generator, np.random"),  # noqa: NPY002
        (lambda: Walk(lambda env: random.random() < 0.5), {}, "global random generator, the module random"),
        (ModuleGenerator, {}, "global random generator, GENERATOR"),
        (lambda: with_own_generator(random.Random(0)), {}, "a Random of its own"),
        (lambda: Walk(lambda env: env.np_random.normal() > 0), {}, "np_random.normal.*from_function"),
        (lambda: Walk(lambda env: env.np_random.random() ** 2 < 0.5), {}, "continuous"),
        (lambda: Walk(lambda env: env.np_random.random(out=np.zeros(1))), {}, "out="),
        (lambda: Walk(lambda env: env.np_random.choice(3, 2, False, shuffle=False)), {}, "shuffle=False"),
        (lambda: Walk(lambda env: stats.bernoulli.rvs(0.5, random_state=env.np_random)), {}, "hands a gen"),
        (lambda: Walk(lambda env: 1 / 0), {}, "on action 0[.] If"),
        (Redrawing, {}, "again and again.*seeds="),
        (Logged, {"max_states": 3000}, "over 3,000 states.*attribute log.*state="),
        (Ticks, {}, "attribute log .* grows without end.*state="),
        (Totalled, {}, "attribute total .* grow without end"),
        (Leaky, {}, "real episode .* outside its own attributes"),
        (Logged, {"state": lambda env: [env.x]}, "not hashable"),
        (Logged, {"state": lambda env: env.x}, "name 2 .* action 1 .* has_turned"),
        (Logged, {"state": lambda env: (env.x > 1, env.has_turned)}, "state= gives the name"),
        (lambda: Walk(size=500), {"max_states": 100}, "over 100 states"),
        (lambda: Walk(lambda env: 1 / (2 - env.x)), {}, "ZeroDivisionError.* where x=2"),
        (Walk, {"seeds": []}, "seeds must list"),
        (Walk, {"gamma": None}, "gamma="),
    ],
)
def test_what_would_not_be_exact_is_refused(make, keywords, message):
    with pytest.raises(ValueError, match=message):
        tabulate(make(), **{"gamma": 0.9} | keywords)


def test_the_ways_out():
    named = tabulate(Logged(), gamma=1, state=lambda env: (env.x, bool(env.has_turned)))
    assert solve(named).start_value == approx(2) and named.unwrapped.mdp.index((0, True)) == 1
    starts = [Redrawing().reset(seed=seed)[0] for seed in range(10)]
    initial = tabulate(Redrawing(), gamma=1, seeds=range(10)).unwrapped.initial_state_distrib
    assert initial == approx(np.bincount(starts, minlength=4) / 10)
    own = tabulate(with_own_generator(np.random.default_rng(0)), gamma=1)
    assert merged(own.unwrapped.P[0][1]) == {(0, 0, False): 0.5, (1, 0, False): 0.5}


def test_noise_with_finitely_many_results_is_part_of_the_state():
    class Blurred(gym.ObservationWrapper):
        def observation(self, x):
            return 0 if self.np_random.random() < 0.25 else 1

    env = Blurred(Walk(size=2))
    env.observation_space = spaces.Discrete(2)
    assert score(env, lambda seen: seen, horizon=2, gamma=1).expected_return == approx(1 - 0.25**2)
