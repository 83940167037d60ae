"""Unmodified MiniGrid, against its published optima and its own episodes."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from minigrid import envs, wrappers
from minigrid.core.world_object import Floor, Lava
from minigrid.minigrid_env import MiniGridEnv
from pytest import approx

import planners
from gridmdp_envs import tabulate
from planners import score, solve
from tests.sources.classes import assert_mean, returns


def make(name, **keywords):
    return gym.make(f"MiniGrid-{name}-v0", **keywords)


@pytest.mark.parametrize(
    ("name", "best", "steps"),
    [
        ("Empty-8x8", 0.961328, 11),
        pytest.param("DoorKey-8x8", 0.976094, 17, marks=pytest.mark.slow),
        ("LavaCrossingS9N1", 0.961111, 14),
        ("FourRooms", 0.865, 15),
        ("Unlock", 0.953125, 15),
        ("KeyCorridorS3R1", 0.95, 15),
    ],
)
def test_the_optimum_is_earned_in_the_real_environment(name, best, steps):
    env = make(name)
    truth = tabulate(env, gamma=0.99, seeds=[0])
    solution = solve(truth)
    result = score(truth, solution)
    assert (result.best_return, result.expected_return) == approx((best, best), abs=1e-6)
    assert (result.success, result.expected_length, result.value) == approx((1, steps, 0.99 ** (steps - 1)))
    assert "count a success as 1" in str(result)
    real, tabulated = env.reset(seed=0), truth.reset()
    for _ in range(steps):
        assert np.array_equal(real[0]["image"], tabulated[0]["image"])
        action = solution(truth.unwrapped.s)
        real, tabulated = env.step(action), truth.step(action)
    assert real[1:4] == tabulated[1:4] == (approx(best, abs=1e-6), True, False)

    # Rare deaths need many episodes: a few are played on both, step for step, and the rest on the table.
    table, rng, totals = planners.greedy(solution.q, explore=0.5), np.random.default_rng(0), []
    bounds = table.cumsum(axis=1)[:, :-1]
    for episode in range(400):
        players, over = [env, truth] if episode < 20 else [truth], False
        for player in players:
            player.reset(seed=0)
        while not over:
            action = bounds[truth.unwrapped.s].searchsorted(rng.random())
            results = [player.step(action)[1:4] for player in players]
            assert results[0] == approx(results[-1])
            over = any(results[0][1:])
        totals.append(results[0][0])
    assert_mean(np.array(totals), score(truth, table).expected_return)


def blundering(seen):
    image = seen["image"] if isinstance(seen, dict) else seen
    if image.shape == (7, 7, 3) and image[3, 5, 0] in (4, 5):  # a door or a key ahead
        return [0.1, 0.1, 0.25, 0.25, 0.02, 0.26, 0.02]
    return np.roll([0.15, 0.2, 0.4, 0.1, 0.05, 0.1, 0], 0 if image.sum() % 5 else 1)


@pytest.mark.parametrize(
    ("name", "wrap"),
    [
        ("DoorKey-5x5", lambda env: env),
        ("LavaGapS5", wrappers.ImgObsWrapper),
        ("LavaGapS5", lambda env: wrappers.NoDeath(env, ("lava",), -0.25)),
        (
            "Empty-Random-5x5",
            lambda env: wrappers.StochasticActionWrapper(wrappers.FullyObsWrapper(env), 0.5, 2),
        ),
        ("Empty-5x5", lambda env: gym.wrappers.TransformReward(env, lambda reward: 10 * reward - 0.1)),
        ("Empty-5x5", lambda env: gym.wrappers.FrameStackObservation(wrappers.ImgObsWrapper(env), 2)),
        ("Empty-5x5", lambda env: wrappers.ViewSizeWrapper(env, 3)),
    ],
)
def test_a_stochastic_agent_earns_its_expected_return(name, wrap):
    env = wrap(make(name, max_steps=80 if "Door" in name else 25))
    truth = tabulate(env, gamma=0.99, seeds=range(2))
    exact = score(truth, blundering).expected_return
    assert_mean(returns(truth, blundering, 100), exact)
    if "Stochastic" not in type(env).__name__:  # whose draws a seed would fix
        assert_mean(returns(env, blundering, 100, seeds=range(2)), exact)


def test_mistakes_are_told_in_minigrids_words():
    truth = tabulate(make("DoorKey-5x5"), gamma=0.99, seeds=[0])
    policy, mdp = solve(truth).policy.copy(), truth.unwrapped.mdp
    policy[policy == mdp.actions.index("toggle")] = mdp.actions.index("forward")
    assert score(truth, policy).mistakes[0].description == (
        "at (1, 1) facing east, holding the key: takes forward; better is toggle"
    )


def test_each_seed_is_a_part_of_the_model():
    mdp = tabulate(make("LavaGapS5"), gamma=0.99, seeds=[6, 0, 6]).unwrapped.mdp
    assert mdp.parts.labels == (6, 0)
    assert np.bincount(mdp.parts.of_state, mdp.initial) == approx([2 / 3, 1 / 3])
    assert {(name.layout, part) for name, part in zip(mdp.states, mdp.parts.of_state, strict=True)} == {
        ("seed 6", 0),
        ("seed 0", 1),
    }


def test_starts_that_can_be_listed_need_no_seeds():
    env = make("Empty-5x5")
    assert score(env, solve(env, gamma=0.9), gamma=0.9).best_return == approx(1 - 0.9 * 5 / 100)
    recorded = planners.RecordRegret(env, gamma=0.9)
    recorded.reset()
    assert [recorded.step(action)[4]["regret"] for action in (2, 6)] == approx([0, 0.9**3 - 0.9**4])
    with pytest.raises(ValueError, match="seeds="):
        solve(make("DoorKey-5x5"), gamma=0.9)


def test_it_pickles_vectorises_and_draws_as_minigrid_does(tmp_path):
    env = make("DoorKey-5x5", render_mode="rgb_array")
    truth = pickle.loads(pickle.dumps(tabulate(env, gamma=0.99, seeds=[3])))
    envs, solution = gym.make_vec(truth.spec, 3, render_mode=None), solve(truth)
    env.reset(seed=3), truth.reset(), envs.reset()
    terminated = False
    while not terminated:
        assert np.array_equal(env.render(), truth.render())
        action = solution(truth.unwrapped.s)
        (seen, reward, terminated, *_), batch = env.step(action), envs.step(np.full(3, action))
        truth.step(action)
        assert batch[0] in envs.observation_space and batch[0]["mission"][1] == seen["mission"]
        assert np.array_equal(batch[0]["image"][2], seen["image"]) and batch[1] == approx([reward] * 3)
    assert planners.save_gif(truth, None, tmp_path / "door.gif").stat().st_size > 1000


def test_repeated_actions_pay_by_minigrids_own_count():
    class Twice(gym.Wrapper):
        def step(self, action):
            result = self.env.step(action)
            return self.env.step(action) if action == 2 and not any(result[2:4]) else result

    truth = tabulate(Twice(make("Empty-5x5", max_steps=12)), gamma=1)
    assert solve(truth).start_value == approx(1 - 0.9 * 5 / 12)  # three actions, and five steps inside


def test_a_reward_that_does_not_fall_evenly_is_refused():
    with pytest.raises(ValueError, match="evenly"):
        tabulate(gym.wrappers.ClipReward(make("Empty-5x5"), 0, 0.5), gamma=0.9)


def test_the_reward_is_not_carried_past_max_steps():
    truth, forward = tabulate(make("Empty-5x5", max_steps=8), gamma=1), lambda _: 2
    for call in (
        lambda horizon: score(truth, forward, horizon, gamma=0.9),
        lambda horizon: planners.evaluate(truth, forward, horizon=horizon),
        lambda horizon: planners.collect(truth, forward, episodes=1, horizon=horizon),
        lambda horizon: planners.backward_induction(truth, horizon),
    ):
        call(8)
        with pytest.raises(ValueError, match="max_steps="):
            call(9)
    assert planners.backward_induction(truth, 9, gamma=0.5).start_value == approx(0.5**4)


@pytest.mark.parametrize("on_the_class", [False, True])
def test_a_replaced_reward_is_paid(on_the_class, monkeypatch):
    env = make("Empty-5x5", max_steps=6)
    monkeypatch.setattr(MiniGridEnv if on_the_class else env.unwrapped, "_reward", lambda *_: 10.0)
    assert planners.backward_induction(env, gamma=1).start_value == approx(10)


def test_members_with_different_rewards_are_not_taken_for_one():
    members = gym.vector.SyncVectorEnv([lambda: make("Empty-5x5", max_steps=6)] * 2)
    members.envs[1].unwrapped._reward = lambda: 10.0
    with pytest.raises(ValueError, match="member 1"):
        solve(members, gamma=0.9)


@pytest.mark.parametrize("pay", [1.0, 0.0])
def test_a_task_without_a_goal_square_is_won_whatever_it_pays(pay):
    class Flat(envs.GoToDoorEnv):
        def _reward(self):
            return pay

    truth = tabulate(gym.wrappers.TransformReward(Flat(max_steps=8), lambda r: r - 2), gamma=1, seeds=[0])
    assert truth.unwrapped.mdp.goals.any()


def test_a_death_that_is_charged_by_the_clock_is_no_success():
    class Charged(envs.EmptyEnv):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            self.put_obj(Lava(), 2, 1)

        def step(self, action):
            seen, reward, over, *rest = super().step(action)
            return seen, -self._reward() if over and not reward else reward, over, *rest

    result = score(Charged(size=4, max_steps=9), lambda _: 2, gamma=0.9)
    assert (result.success, result.expected_return) == approx((0, -0.9))


def test_scenery_that_changes_is_state():
    class Switch(envs.EmptyEnv):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            self.put_obj(Floor("red"), 2, 1)

        def step(self, action):
            _, reward, *rest = super().step(action)
            if (cell := self.grid.get(*self.agent_pos)) and cell.color == "red":
                cell.color, reward = "blue", 0.5
            return self.gen_obs(), reward, *rest

    assert score(Switch(size=4, max_steps=4), lambda _: 2, gamma=0.9).expected_return == approx(0.5)


def test_a_wrapper_that_ignores_the_seeds_is_named():
    env = wrappers.ReseedWrapper(make("LavaGapS5", max_steps=5), seeds=[0, 1, 2])
    with pytest.raises(ValueError, match="ReseedWrapper ignores the seed"):
        tabulate(env, gamma=0.9)


def test_babyais_optimum_is_earned_in_the_real_environment():
    env = gym.make("BabyAI-GoToObjS4-v0")
    truth = tabulate(env, gamma=0.99, seeds=[0])
    best, over = solve(truth), False
    env.reset(seed=0), truth.reset()
    while not over:
        action = best(truth.unwrapped.s)
        (_, reward, *ends, _), _ = env.step(action), truth.step(action)
        over = any(ends)
    result = score(truth, best)
    assert reward > 0 and (result.best_return, result.success) == approx((reward, 1))
