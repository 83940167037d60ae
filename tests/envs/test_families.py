"""A family of maps as one model, and the views that are the same on every map."""

import pickle

import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import planners
from gridmdp_envs import Tile, to_text
from tests.envs.cases import assert_frequencies
from tests.envs.oracle import make

NAMES = [f"GridMDP-{name}-v0" for name in ("Random", "Maze", "KeyDoor", "DeepSea")]
ROOMS = {"id": "GridMDP-KeyDoor-v0", "size": 5, "map_seed": range(3), "observation": "egocentric", "view": 3}
ALIASED = "Some states look the same"


def looks_ahead(window):
    """Goes right unless that is a wall, and otherwise at random."""
    return np.full(4, 0.25) if window[1, 2, 0] else np.array([0.2, 0.2, 0.1, 0.5])


@settings(max_examples=25)
@given(
    st.sampled_from(NAMES),
    st.integers(5, 8),
    st.lists(st.integers(0, 99), min_size=1, max_size=4, unique=True),
)
def test_a_family_is_its_maps_side_by_side(name, size, seeds):
    for observation in ("image", "egocentric", "coordinates"):
        family = make(name, size=size, map_seed=seeds, observation=observation)
        assert family.mdp.parts.labels == tuple(seeds)
        for part, seed in enumerate(seeds):
            alone = make(name, size=size, map_seed=seed, observation=observation)
            states = np.flatnonzero(family.mdp.parts.of_state == part)
            assert family.observation_space == alone.observation_space
            assert np.array_equal(family.observe(states), alone.observe(np.arange(alone.nS)))
            table = family.mdp.outcomes
            own = table.rows() // family.nA
            own = (own >= states[0]) & (own <= states[-1])
            shifted = table._replace(next_state=table.next_state - states[0])
            assert all(
                np.array_equal(a[own], b) for a, b in zip(shifted[1:], alone.mdp.outcomes[1:], strict=True)
            )
            assert np.allclose(family.mdp.initial[states] * len(seeds), alone.mdp.initial)
            assert np.array_equal(family.mdp.goals[states], alone.mdp.goals)
            assert family.mdp.states[states[7]] == (seed, *alone.mdp.states[7])


@settings(max_examples=25)
@given(st.integers(0, 99), st.sampled_from([1, 3, 5, 13]))
def test_the_window_shows_the_cells_around_the_agent_and_its_keys(seed, view):
    env = make("GridMDP-KeyDoor-v0", size=(3, 6), map_seed=seed, observation="egocentric", view=view)
    symbols = {(r, c): sign for r, row in enumerate(to_text(env).split()) for c, sign in enumerate(row)}
    for state in np.random.default_rng(seed).choice(np.flatnonzero(env.live), 4):
        row, column, keys = env.mdp.states[state]
        window = env.observe(state)
        for down, right in np.ndindex(view, view):
            sign = symbols.get((row + down - view // 2, column + right - view // 2), "#")
            planes = [sign == kind and sign.lower() not in keys for kind in "#SGPHXCABab"]
            assert window[down, right].tolist() == [*planes, "a" in keys, "b" in keys]


def test_the_window_has_one_space_whatever_the_map_holds():
    tiles = {"a": Tile(key="a"), "A": Tile(door="a"), "$": Tile(reward=1, once=True)}
    bare, full = (make(layout=rows, tiles=tiles, observation="egocentric") for rows in ("SG", ["Sa$", "AG$"]))
    assert bare.observation_space == full.observation_space
    heights = make("GridMDP-Hills-v0", heights=[[2, 4, 3]], observation="egocentric", view=3).observe(1)
    assert heights[1, :, -1].tolist() == [0, 1, 0.5]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_and_even_starts(name):
    env = make(name, size=5, map_seed=range(3, 7), observation="egocentric")
    check_env(env, skip_render_check=True)
    envs = pickle.loads(
        pickle.dumps(gym.make_vec(name, 2000, size=5, map_seed=range(3, 7), observation="egocentric"))
    )
    envs.reset(seed=0)
    assert_frequencies([env.mdp.states[s][0] for s in envs.s], dict.fromkeys(range(3, 7), 0.25))
    assert np.array_equal(envs.step(envs.action_space.sample())[0], env.observe(envs.s))


@pytest.mark.parametrize(
    ("observation", "map_seed", "aliased"),
    [
        ("egocentric", 0, True),
        ("egocentric", [0, 1], True),
        ("coordinates", [0, 1], True),
        ("coordinates", 0, False),
        ("image", 0, False),
        ("image", [0, 1], False),
        ("one_hot", [0, 1], False),
    ],
)
def test_a_score_says_when_states_look_the_same(observation, map_seed, aliased):
    view = 3 if observation == "egocentric" else None
    env = gym.make("GridMDP-KeyDoor-v0", map_seed=map_seed, observation=observation, view=view)
    assert (ALIASED in str(planners.score(env, lambda seen: 0))) == aliased


def test_the_score_and_the_recorded_regret_agree_with_rollouts():
    envs = planners.RecordRegret(gym.make_vec(num_envs=1500, gamma=0.9, **ROOMS))
    result = planners.score(gym.make(gamma=0.9, **ROOMS), looks_ahead)
    (windows, _), rng = envs.reset(seed=0), np.random.default_rng(0)
    values, regrets, running = np.zeros(1500), np.zeros(1500), np.ones(1500, bool)
    for step in range(90):
        bounds = np.where(windows[:, 1, 2, :1], [0.25, 0.5, 0.75], [0.2, 0.4, 0.5])
        windows, rewards, ended, _, info = envs.step((rng.random((1500, 1)) > bounds).sum(axis=1))
        values += running * rewards * 0.9**step
        regrets += running * info["regret"] * 0.9**step
        running &= ~ended
    for samples, exact in ((values, result.value), (regrets, result.regret)):
        assert abs(samples.mean() - exact) < 5 * samples.std() / 1500**0.5 + 1e-4


def test_regret_is_recorded_from_other_processes():
    envs = gym.make_vec(num_envs=1, vectorization_mode="async", **ROOMS)
    recorded, alone = planners.RecordRegret(envs), planners.RecordRegret(gym.make(**ROOMS))
    recorded.reset(seed=4), alone.reset(seed=4)
    assert [recorded.step([a])[4]["regret"][0] for a in range(4)] == [
        alone.step(a)[4]["regret"] for a in range(4)
    ]
    envs.close()


def stubborn(env, seed):
    env.reset(seed=seed)
    while True:
        yield looks_ahead
        if any(env.step(3)[2:4]):
            env.reset()


def test_an_experiment_scores_an_agent_on_what_it_sees():
    env = gym.make(**ROOMS)
    with joblib.parallel_config("sequential"):
        results = planners.experiment(
            {"rooms": env}, stubborn, steps=20, seeds=1, checkpoints=2, progress=False
        )
    assert results["rooms", "stubborn"].regret[0, -1] == pytest.approx(
        planners.score(env, looks_ahead).regret
    )


@pytest.mark.extras
def test_ppo_is_followed_on_held_out_maps():
    from stable_baselines3 import PPO

    from planners.scoring.sb3 import RegretCallback

    held_out = gym.make(**ROOMS | {"map_seed": range(10, 14), "size": 6})
    callback = RegretCallback(held_out, every=64)
    model = PPO("MlpPolicy", gym.make(**ROOMS), n_steps=64, n_epochs=1, seed=0).learn(64, callback)
    each = [
        planners.score(gym.make(**ROOMS | {"map_seed": s, "size": 6}), model).regret for s in range(10, 14)
    ]
    assert callback.scores[64].regret == pytest.approx(np.mean(each))
    assert ALIASED in str(callback.scores[64])


def test_a_wrapper_that_changes_the_problem_keeps_the_maps():
    env = gym.wrappers.TransformReward(gym.make(**ROOMS), lambda reward: 2 * reward)
    assert planners.as_text(env, map_seed=2) == planners.as_text(gym.make(**ROOMS | {"map_seed": 2}))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"map_seed": []}, "from 1 to"),
        ({"map_seed": range(10**30)}, "from 1 to"),
        ({"map_seed": range(11), "size": 1000}, "from 1 to 10 seeds"),
        ({"map_seed": [4, 2, 4]}, "4 more than once"),
        ({"map_seed": [1, -1]}, "map_seed must be a whole number"),
        ({"map_seed": "12"}, "map_seed must be a whole number"),
        ({"view": 3}, "goes with observation='egocentric'"),
        ({"observation": "egocentric", "view": 4}, "odd"),
        ({"observation": "egocentric", "view": 10**6 + 1}, "over the limit"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        make("GridMDP-Maze-v0", **keywords)


def test_a_family_is_no_one_map_to_write():
    with pytest.raises(ValueError, match="single map_seed"):
        to_text(make("GridMDP-Maze-v0", map_seed=range(2)))
