"""RiverSwim and DeepSea, against their published definitions."""

from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planners
from tests.envs.cases import outcome_chances


@pytest.mark.parametrize("size", [2, 6, 9])
def test_river_swim_has_the_published_table(size):
    env, last = gym.make("GridMDP-RiverSwim-v0", size=size), size - 1
    for s in range(size):
        assert outcome_chances(env, s, 0) == {(max(s - 1, 0), 0.005 * (s == 0), False): 1}
        chances = {0: {0: 0.4, 1: 0.6}, last: {s: 0.6, s - 1: 0.4}}.get(s, {s - 1: 0.05, s: 0.6, s + 1: 0.35})
        assert outcome_chances(env, s, 1) == pytest.approx(
            {(to, s == last, False): p for to, p in chances.items()}
        )


def test_the_best_swim_and_the_best_dive():
    swim = planners.score(gym.make("GridMDP-RiverSwim-v0"), np.zeros(6, int))
    assert (swim.best_return, swim.expected_return) == pytest.approx((3.397264, 0.1), abs=1e-6)
    for size in (2, 10, 50):
        assert planners.solve(gym.make("GridMDP-DeepSea-v0", size=size)).start_value == pytest.approx(0.99)


def test_the_optimal_swimmer_in_a_picture_goes_upstream():
    *_, last = planners.episode_text(gym.make("GridMDP-RiverSwim-v0", max_episode_steps=200))
    assert float(last.split("return")[1].split()[0]) > 10  # staying downstream pays 1


@settings(max_examples=15)
@given(st.integers(2, 5), st.integers(0, 2**70))
def test_every_dive_follows_the_rules_alone_and_in_a_family(size, seed):
    right = 1 - (np.random.PCG64(seed).random_raw((size, size)) >= 2**63)
    for map_seed, prefix in ((seed, ()), ([seed + 1, seed], (seed,))):
        env = gym.make("GridMDP-DeepSea-v0", size=size, map_seed=map_seed).unwrapped
        for actions in product((0, 1), repeat=size):
            env.reset(options={"state": env.mdp.index((*prefix, 0, 0))})
            column = 0
            for row, action in enumerate(actions):
                goes_right = action == right[row, column]
                pays = goes_right * ((column == size - 1) - 0.01 / size)
                column = column + 1 if goes_right else max(column - 1, 0)
                state, reward, ended, *_ = env.step(action)
                assert (env.mdp.states[state], ended) == ((*prefix, row + 1, column), row == size - 1)
                assert reward == pytest.approx(pays)
            assert env.mdp.goals[state] == (reward > 0)


def test_a_seed_keeps_its_sea_and_chance_finds_the_treasure_once_in_two_to_the_size():
    env = gym.make("GridMDP-DeepSea-v0")
    assert planners.solve(env).policy[::12][:10].tolist() == [0, 1, 0, 0, 1, 1, 1, 0, 1, 0]
    assert planners.score(env, np.full((121, 2), 0.5)).success == pytest.approx(2**-10)


def test_arrows_show_where_an_action_goes_in_its_cell():
    env = gym.make("GridMDP-DeepSea-v0", size=4, map_seed=range(6))
    best = planners.solve(env)
    for seed in range(6):
        sections = planners.as_text(env, policy=best, route=True, map_seed=seed).split("\n\n")
        policy, route = (section.partition("\n")[2] for section in sections)
        *_, episode = planners.episode_text(env, best, seed=seed)
        for text in (policy, route, episode):
            assert [text.split()[6 * row] for row in range(4)] == ["↘"] * 4


@pytest.mark.parametrize(("name", "size"), [("DeepSea", 1), ("DeepSea", 1001), ("RiverSwim", 10**9)])
def test_sizes_out_of_range_are_refused(name, size):
    with pytest.raises(ValueError, match="size"):
        gym.make(f"GridMDP-{name}-v0", size=size)
