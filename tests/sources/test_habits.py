"""Ways of writing an environment that a copy and a replay could get silently wrong."""

import csv
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from pytest import approx

from gridmdp_envs import MDP, tabulate
from planners import RecordRegret, greedy, score, solve
from tests.sources.classes import Walk


class Coins(Walk):
    """Each cell pays once. `row` is a part of `floor`."""

    def __init__(self):
        super().__init__()
        self.floor = np.zeros((3, 4))
        self.row = self.floor[1]

    def reset(self, **keywords):
        self.floor[1, 1:] = 1
        return super().reset(**keywords)

    def step(self, action):
        x, _, *rest = super().step(action)
        reward, self.row[x] = float(self.floor[1, x]), 0
        return x, reward, *rest


def test_an_array_and_a_view_of_it_stay_one():
    assert solve(Coins(), gamma=0.9).start_value == approx(1 + 0.9 + 0.81)


def test_a_generators_bound_method_is_followed():
    env = Walk(lambda env: env.draw() < 0.25, size=2)
    env.draw = np.random.default_rng(0).random
    assert solve(env, gamma=0.5).start_value == approx(0.25 / (1 - 0.5 * 0.75))


def test_the_users_logs_and_class_are_left_as_they_are(tmp_path):
    class Logged(Walk):
        seen = np.zeros(4, bool)

        def reset(self, **keywords):
            self.seen[:] = True
            return super().reset(**keywords)

        def step(self, action):
            self.table.writerow([action]), print(action, file=self.file), self.note(action)
            return super().step(action)

    env, notes = Logged(), set()
    with (tmp_path / "log.csv").open("w") as env.file:
        env.table, env.note = csv.writer(env.file), notes.add
        assert solve(env, gamma=0.9).start_value == approx(0.81)
    assert not (notes or Logged.seen.any() or (tmp_path / "log.csv").read_text())


class Counting(Walk):
    def __init__(self, moves):
        super().__init__(moves)
        self.episodes = self.steps = 0

    def reset(self, **keywords):
        self.episodes += 1
        return super().reset(**keywords)

    def step(self, action):
        self.steps += 1
        return super().step(action)


@pytest.mark.parametrize("moves", [lambda env: env.episodes < 5000, lambda env: env.steps < 10**6])
def test_a_problem_that_changes_much_later_is_refused(moves):
    with pytest.raises(ValueError, match="changes from episode to episode"):
        solve(wrappers.TimeLimit(Counting(moves), 10), gamma=0.9)


def test_counts_that_change_nothing_are_harmless():
    assert solve(Counting(lambda env: True), gamma=0.9).start_value == approx(0.81)


def test_a_constant_seed_is_refused():
    class Reseeded(Walk):
        def reset(self, **_):
            return super().reset(seed=42)

    with pytest.raises(ValueError, match="pass on its argument seed"):
        solve(Reseeded(lambda env: env.np_random.random() < 0.8), gamma=0.9)
    assert solve(Reseeded(), gamma=0.9).start_value == approx(0.81)


class Started(Walk):
    def __init__(self, start):
        super().__init__()
        self.start, self.rng = start, np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = int(self.start(self, seed))
        return self.x, {}


def test_seeds_fix_only_what_they_seed():
    def initial(start):
        return tabulate(Started(start), gamma=1, seeds=[0, 1]).unwrapped.initial_state_distrib

    assert initial(lambda env, _: env.rng.integers(3)) == approx([1 / 3, 1 / 3, 1 / 3, 0])
    assert initial(lambda _, seed: np.random.seed(seed) or np.random.randint(3)) == approx([0.5, 0.5, 0, 0])  # noqa: NPY002
    with pytest.raises(ValueError, match="global random generator"):
        initial(lambda *_: np.random.randint(3))  # noqa: NPY002


def test_an_attribute_gamma_need_not_be_a_discount():
    env = Walk()
    env.gamma = 0.1
    with pytest.raises(ValueError, match="pass gamma="):
        solve(env)


def test_a_wrapper_that_reads_episode_statistics_is_refused():
    class Fined(gym.Wrapper):
        def step(self, action):
            seen, reward, terminated, truncated, info = self.env.step(action)
            return seen, reward - info.get("episode", {}).get("l", 0), terminated, truncated, info

    with pytest.raises(ValueError, match="depends on RecordEpisodeStatistics"):
        solve(Fined(wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1").unwrapped)), gamma=0.9)


def test_options_that_change_the_problem_are_refused():
    class Optional(Walk):
        def reset(self, *, seed=None, options=None):
            self.size = (options or {}).get("size", 4)
            return super().reset(seed=seed)

    env = RecordRegret(Optional(), gamma=0.9)
    env.reset()
    assert env.step(0)[4]["regret"] == approx(0.81 - 0.729)
    env.reset(options={"size": 2})
    with pytest.raises(ValueError, match=r"attribute size .* without options"):
        env.step(0)


class Aliased(gym.Env):
    """Four states and four observations, which are not each other's numbers."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.x = 0
        return 3, {}

    def step(self, action):
        self.x += 1
        return [3, 1, 1, 0][self.x], float(action == (self.x == 1)), self.x == 3, False, {}


@pytest.mark.parametrize("table", [np.array([0, 0, 0, 1]), {0: 0, 1: 0, 2: 0, 3: 1}])
def test_a_table_that_could_go_by_state_or_observation_is_refused(table):
    with pytest.raises(ValueError, match="by state or by observation"):
        score(Aliased(), table, gamma=1)
    assert score(Aliased(), lambda observation: table[observation], gamma=1).value == 3
    assert score(MDP.from_env(Aliased(), gamma=1), table).value == 2


def test_named_states_keep_the_numbers_of_their_observations():
    truth = tabulate(Walk(), gamma=0.9, state=lambda env: -env.x)
    assert score(truth, np.array([1, 1, 1, 0])).value == approx(0.81)


def test_blackjack_under_a_wrapper_and_a_table_with_defaults():
    plain = gym.make("Blackjack-v1", natural=True, sab=False)
    doubled = wrappers.TransformReward(plain, lambda reward: 2 * reward)
    q = defaultdict(lambda: np.array([1.0, 0]), {(12, 10, 0): np.array([0, 1.0])})
    expected = score(plain, lambda seen: int(seen == (12, 10, 0)), gamma=1).value
    assert score(plain, greedy(q), gamma=1).value == approx(expected)
    truth = tabulate(doubled, gamma=1)
    assert score(truth, greedy(q)).value == approx(2 * expected)
    regrets = []
    for env in (RecordRegret(plain, gamma=1), RecordRegret(doubled, gamma=1)):
        env.reset(seed=0)
        regrets.append(env.step(0)[4]["regret"])
    assert regrets[1] == approx(2 * regrets[0]) and regrets[0] > 0


@pytest.mark.parametrize("when", ["made", "made in reset", "seeded in reset"])
@pytest.mark.parametrize(
    ("space", "is_hit"),
    [
        (lambda: spaces.Discrete(4), lambda drawn: drawn == 0),
        (lambda: spaces.MultiDiscrete([2, 2]), np.all),
        (lambda: spaces.MultiBinary(2), np.all),
        (
            lambda: spaces.Dict(a=spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)])),
            lambda d: all(d["a"]),
        ),
    ],
)
def test_a_spaces_sample_is_a_draw(space, is_hit, when):
    class Sampling(Walk):
        def reset(self, *, seed=None, options=None):
            if when == "made in reset":
                self.space = space()
            elif when == "seeded in reset":
                self.space.seed(seed)
            return super().reset(seed=seed)

    env = Sampling(lambda env: is_hit(env.space.sample()), size=2)
    env.space = space()
    assert solve(env, gamma=0.5).start_value == approx(0.25 / (1 - 0.5 * 0.75))


SHARED_SPACE = spaces.Tuple([spaces.Discrete(10_000)])


def test_a_rare_sample_that_cannot_be_followed_is_refused():
    env = Walk(lambda env: env.space.sample()[0] < 0.9999)
    env.space = spaces.Box(0, 1, (1,))
    with pytest.raises(ValueError, match="cannot be listed"):
        solve(env, gamma=0.9)
    with pytest.raises(ValueError, match="global random generator, SHARED_SPACE"):
        solve(Walk(lambda env: SHARED_SPACE.sample()[0] > 0), gamma=0.9)


def test_a_ufunc_in_a_wrapper():
    assert solve(wrappers.TransformReward(Walk(), np.tanh), gamma=0.9).start_value == approx(
        0.81 * np.tanh(1)
    )
    roots = wrappers.TransformObservation(
        gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False), np.sqrt, None
    )
    assert score(roots, lambda seen: 2, gamma=0.9).value == approx(0.9)
