import tracemalloc
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.wrappers import vector
from pytest import approx

from planners import greedy, score, solve, solve_average
from tests.scoring.oracles import RIGHT

OPTIMAL = 0.293299196


@pytest.fixture(scope="module")
def best():
    return solve(gym.make("GridMDP-v0"))


def lookup(env, policy):
    """An agent that knows each observation from having been reset to its state."""
    known = {}
    for state in np.flatnonzero(env.unwrapped.live):
        observation, _ = env.reset(options={"state": int(state)})
        if isinstance(env, gym.vector.VectorEnv):
            observation = observation[0]
        known[type(observation) is int, np.asarray(observation).tobytes()] = int(policy[state])
    return lambda seen: known[isinstance(env, gym.Env) and type(seen) is int, np.asarray(seen).tobytes()]


@pytest.mark.parametrize("kind", ["state", "coordinates", "one_hot", "image"])
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_callable_is_shown_each_kind_of_observation(best, make, kind):
    env = make("GridMDP-v0", observation=kind)
    assert score(env, lookup(env, best.policy)).value == approx(OPTIMAL)


class ReadsTheState(gym.ObservationWrapper):
    def observation(self, observation):
        return np.array([self.unwrapped.s])


@pytest.mark.parametrize(
    ("kind", "wrap"),
    [
        ("state", wrappers.FlattenObservation),
        ("state", ReadsTheState),
        ("image", lambda env: wrappers.FlattenObservation(wrappers.GrayscaleObservation(env))),
        ("coordinates", lambda env: wrappers.TransformObservation(env, lambda cell: cell[::-1] - 2, None)),
        (
            "coordinates",
            lambda env: wrappers.RecordEpisodeStatistics(wrappers.DtypeObservation(env, np.float32)),
        ),
    ],
)
def test_through_observation_wrappers(best, kind, wrap):
    env = wrap(gym.make("GridMDP-v0", observation=kind))
    agent = lookup(env, best.policy)
    env.reset(options={"state": 7})
    assert score(env, agent).value == approx(OPTIMAL)
    assert env.unwrapped.s == 7


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_through_vector_wrappers(best, mode):
    envs = vector.FlattenObservation(gym.make_vec("GridMDP-v0", 3, mode))
    envs = vector.TransformObservation(envs, lambda batch: batch[:, ::-1])
    assert score(envs, lambda seen: best(24 - seen.argmax())).value == approx(OPTIMAL)


def test_a_toy_text_environment_is_left_as_it_was():
    env = wrappers.FlattenObservation(gym.make("FrozenLake-v1"))
    best = solve(env, gamma=0.99)
    assert score(env, lambda seen: best(seen.argmax()), gamma=0.99).value == approx(0.542026, abs=1e-6)
    assert not hasattr(env.unwrapped, "s")


@pytest.mark.parametrize(
    ("make", "wrap"), [(gym.make, wrappers.NormalizeObservation), (gym.make_vec, vector.NormalizeObservation)]
)
def test_normalization_is_applied_but_learns_nothing(best, make, wrap):
    env = wrap(make("GridMDP-v0", observation="coordinates"))
    for state in (0, 7, 24):
        env.reset(options={"state": state})
    before = deepcopy(env.obs_rms)

    def agent(seen):
        row, column = np.rint(seen * np.sqrt(before.var) + before.mean).astype(int)
        return best(5 * row + column)

    assert score(env, agent).value == approx(OPTIMAL)
    assert env.obs_rms.count == before.count and env.update_running_mean


class Noisy(gym.ObservationWrapper):
    rng = np.random.default_rng(0)

    def observation(self, observation):
        return observation + self.rng.normal(size=2)


@pytest.mark.parametrize(
    ("wrap", "present"),
    [
        (lambda env: wrappers.FrameStackObservation(env, 2), lambda frames: frames[-1]),
        (wrappers.TimeAwareObservation, lambda seen: seen[:2]),
    ],
)
def test_a_wrappers_memory_joins_the_state_for_an_agent_that_reads_it(best, wrap, present):
    env = wrap(gym.make("GridMDP-v0", observation="coordinates", max_episode_steps=12))
    by_state, by_sight = score(env, best), score(env, lambda seen: best(int(present(seen) @ (5, 1))))
    assert by_state.value == score(env, best.policy).value == approx(OPTIMAL)
    assert (by_sight.success, by_sight.timeout) == approx((by_state.success, by_state.timeout))


def test_an_agent_that_sees_late_is_scored_on_what_it_sees():
    env = wrappers.DelayObservation(gym.make("GridMDP-v0", layout="S.G", slip=0), 1)
    assert score(env, lambda seen: RIGHT if seen == 0 else 2).value == approx(0.9)  # it sees S twice
    assert score(env.env, lambda seen: RIGHT if seen == 0 else 2).value == 0


def test_continuous_noise_refuses_only_callables(best):
    env = Noisy(gym.make("GridMDP-v0", observation="coordinates"))
    with pytest.raises(ValueError, match="Noisy"):
        score(env, lambda seen: 0)
    assert score(env, best).value == score(env, best.policy).value == approx(OPTIMAL)


def test_statistics_held_in_another_process_are_refused():
    envs = gym.make_vec(
        "GridMDP-v0", 1, "async", observation="one_hot", wrappers=[wrappers.NormalizeObservation]
    )
    with pytest.raises(ValueError, match="NormalizeObservation"):
        score(envs, lambda seen: 0)
    envs.close()


@pytest.mark.parametrize("form", [int, float, np.int8, np.array, lambda a: [a], lambda a: np.eye(4)[[a]]])
def test_forms_of_an_answer(best, form):
    assert score(gym.make("GridMDP-v0").unwrapped.mdp, lambda state: form(best(state))).regret == 0


def test_probabilities_in_a_reused_float32_buffer(best):
    env, table, buffer = gym.make("GridMDP-v0"), greedy(best.q, 0.3), np.zeros(4, np.float32)

    def agent(state):
        buffer[:] = table[state]
        return buffer

    assert score(env, agent).value == approx(score(env, table).value, abs=1e-6)


def test_an_average_reward_solution_is_an_agent():
    env = gym.make("GridMDP-Obstacles-v0", observation="image")
    solution = solve_average(env)
    assert score(env, solution) == score(env, solution.policy)


@pytest.mark.parametrize(
    "answer", [4, -1, 1.5, None, "up", [0.5, 0.5], (np.array(1), None), np.eye(2), np.nan]
)
def test_a_bad_answer_names_the_cell(answer):
    with pytest.raises(ValueError, match=r"for cell \(0, 0\) the agent returned"):
        score(gym.make("GridMDP-v0"), lambda state: answer)


def test_action_values_from_a_callable_point_to_greedy(best):
    with pytest.raises(ValueError, match=r"greedy\(q\)"):
        score(gym.make("GridMDP-v0"), lambda state: best.q[state])


def test_the_agents_own_error_says_where():
    with pytest.raises(KeyError) as caught:
        score(gym.make("GridMDP-v0"), {0: 1}.__getitem__)
    assert "cell (0, 1)" in caught.value.__notes__[0]


@pytest.mark.parametrize("explore", [1, 0.1, 0.01, 0.0003])
@pytest.mark.parametrize("seed", range(5))
def test_a_callable_that_samples_is_caught(explore, seed):
    rng = np.random.default_rng(seed)
    with pytest.raises(ValueError, match="probabilities"):
        score(
            gym.make("GridMDP-v0", layout="SG"),
            lambda _: rng.integers(4) if rng.random() < explore else RIGHT,
        )


def test_so_is_one_that_breaks_a_single_tie_at_random():
    env = gym.make("GridMDP-Random-v0", size=40)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        with pytest.raises(ValueError, match="cell \\(39, 0\\)"):
            score(env, lambda state, rng=rng: rng.integers(2) if state == 1560 else 0)


def test_only_states_that_need_an_action_are_asked_about():
    asked = set()
    score(gym.make("GridMDP-v0", layout="GS.#.P"), lambda state: asked.add(state) or 0)
    assert asked == {1, 2}


def test_one_hot_observations_are_made_in_chunks():
    env = gym.make("GridMDP-Random-v0", size=70, observation="one_hot")
    expected = score(env, np.full(4900, RIGHT)).value
    tracemalloc.start()
    value = score(env, lambda seen: RIGHT).value
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == approx(expected) and peak < 4900 * 4900  # a quarter of all of them at once


def test_arrays_may_be_laid_out_like_the_map():
    env = gym.make_vec("GridMDP-v0", 2, layout=["S...", "...G"], slip=0, observation="coordinates")
    actions = np.array([[3, 3, 3, 1], [0, 0, 0, 0]])
    assert score(env, actions).value == score(env, np.eye(4)[actions]).value == approx(0.9**3)
    with pytest.raises(ValueError, match="shape"):
        score(env, actions.T)
