"""An agent that shares the environment's seed does not share its random numbers."""

import gymnasium as gym
import numpy as np
import pytest

import gridmdp_envs  # noqa: F401

CENTRE, AFTER_UP = 12, {7: 0.8, 12: 0.1, 13: 0.1}
GENERATORS = {
    "the seed": np.random.default_rng,
    "a list": lambda seed: np.random.default_rng([seed, 0]),
    "a child": lambda seed: np.random.default_rng(seed).spawn(1)[0],
    "the next seed": lambda seed: np.random.default_rng(seed + 1),
}


def assert_slips_as_published(landings):
    for state, probability in AFTER_UP.items():
        assert np.mean(np.array(landings) == state) == pytest.approx(probability, abs=0.04)


@pytest.mark.parametrize("derive", GENERATORS.values(), ids=GENERATORS)
def test_a_move_slips_whatever_the_agent_draws(derive):
    env, rng, landings = gym.make("GridMDP-v0").unwrapped, derive(0), []
    env.reset(seed=0)
    for _ in range(8000):
        env.s, action = CENTRE, int(4 * rng.random())
        state = env.step(action)[0]
        landings += [state] * (action == 0)
    assert_slips_as_published(landings)


@pytest.mark.parametrize("seed", [0, list(range(8000))], ids=["one seed", "a list"])
def test_so_it_does_in_a_vector_environment(seed):
    envs = gym.make_vec("GridMDP-v0", 8000)
    envs.reset(seed=seed, options={"state": CENTRE})
    actions = (4 * np.random.default_rng(seed).random(8000)).astype(int)
    assert_slips_as_published(envs.step(actions)[0][actions == 0])


def test_the_seed_is_still_reported_and_still_repeats():
    env = gym.make("GridMDP-v0")
    runs = [(env.reset(seed=5), [env.step(0)[0] for _ in range(30)]) for _ in range(2)]
    assert runs[0] == runs[1]
    assert env.unwrapped.np_random_seed == 5


def test_a_list_of_seeds_may_leave_some_out():
    assert gym.make_vec("GridMDP-v0", 2).reset(seed=[1, None])[0].tolist() == [20, 20]
