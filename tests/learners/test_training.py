import os
import signal
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from gridmdp_envs.model import MDP
from planners import experiment, greedy, score, train
from planners.learners import LEARNERS, PerVisit, loop
from tests.learners.models import STEPWISE, deterministic

TEMPORAL_DIFFERENCE = tuple(name for name in STEPWISE if name != "monte_carlo")


@pytest.fixture(scope="module")
def grid():
    return gym.make("GridMDP-v0")


@pytest.mark.parametrize("learner", TEMPORAL_DIFFERENCE)
@pytest.mark.parametrize(
    ("name", "gamma", "steps", "allowed"),
    [
        ("GridMDP-v0", None, 100_000, 0.03),  # of 0.293
        ("FrozenLake-v1", 0.99, 100_000, 0.05),  # of 0.542
        ("Taxi-v4", 0.99, 300_000, 0.3),  # of 6.33
        ("CliffWalking-v1", 1, 100_000, 4 + 1e-6),  # the safe route is 4 steps longer
    ],
)
def test_the_defaults_learn(learner, name, gamma, steps, allowed):
    result = train(gym.make(name), learner, steps=steps, seeds=8, gamma=gamma, checkpoints=1)
    assert np.sort(result.regret[:, -1])[-3] <= allowed
    assert np.isfinite(result.regret).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "learners", "steps", "allowed"),
    [
        ("GridMDP-Random-v0", TEMPORAL_DIFFERENCE, 500_000, 0.06),  # of 0.61
        ("GridMDP-Hills-v0", set(TEMPORAL_DIFFERENCE) - {"double_q"}, 500_000, 0.06),  # of 0.33
        ("GridMDP-Maze-v0", TEMPORAL_DIFFERENCE, 500_000, 0.04),  # of 0.43
        ("GridMDP-Obstacles-v0", TEMPORAL_DIFFERENCE, 100_000, 1),  # of 63
    ],
)
def test_the_defaults_learn_distant_goals_and_repeated_rewards(name, learners, steps, allowed):
    for learner in learners:
        result = train(gym.make(name), learner, steps=steps, seeds=3, checkpoints=1)
        assert np.median(result.regret) <= allowed, learner


@pytest.mark.parametrize(("name", "allowed"), [("GridMDP-v0", 0.03), ("GridMDP-Cliff-v0", 6 + 1e-6)])
def test_monte_carlo_learns_short_tasks(name, allowed):
    result = train(gym.make(name), "monte_carlo", steps=100_000, seeds=8, checkpoints=1)
    assert np.sort(result.regret[:, -1])[-2] <= allowed


def test_planning_steps_shorten_the_early_episodes_of_the_dyna_maze():
    maze = gym.make("GridMDP-DynaMaze-v0", max_episode_steps=-1)
    book = {
        "episodes": 50,
        "seeds": 30,
        "step_size": 0.1,
        "explore": 0.1,
        "initial_value": 0,
        "checkpoints": 1,
    }
    lengths = [train(maze, "dyna_q", planning_steps=n, **book).lengths.mean(axis=0) for n in (0, 5, 50)]
    none, some, many = (np.argmax(mean < 25) + 1 for mean in lengths)
    assert 20 <= none <= 35 and 4 <= some <= 8 and many == 3  # the book has about 25, 5 and 3 episodes


@pytest.mark.parametrize("learner", ["sarsa", "expected_sarsa", "double_q"])
def test_the_defaults_learn_the_reference_grid_at_gamma_099(grid, learner):
    regret = train(grid, learner, steps=100_000, seeds=16, gamma=0.99, checkpoints=1).regret
    assert regret.mean() <= 0.02 and np.median(regret) <= 0.01  # of 0.81


def test_double_q_leaves_the_start_of_the_discounted_cliff():
    result = train(
        gym.make("GridMDP-Cliff-v0"), "double_q", steps=100_000, seeds=4, gamma=0.99, checkpoints=1
    )
    assert result.regret.max() <= 1e-6


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_defaults_know_nothing_of_the_transitions(learner):
    def corridor(length):
        return gym.make("GridMDP-v0", layout=["S" + "." * length + "G"]).unwrapped.mdp

    endless = deterministic([[(0, 1), (0, 0)]], gamma=0.9)
    problems = corridor(3), corridor(40), endless
    assert len({train(mdp, learner, steps=1, seeds=1).settings for mdp in problems}) == 1


def test_q_learning_finds_the_cliffs_edge_but_sarsa_earns_more():
    cliff = gym.make("GridMDP-Cliff-v0")
    off, on = (
        train(cliff, learner, steps=50_000, seeds=10, step_size=0.5, explore=0.1)
        for learner in ("q_learning", "sarsa")
    )

    def late_return(result):
        return (result.reward[:, -1] - result.reward[:, 49]) / (
            result.episodes[:, -1] - result.episodes[:, 49]
        )

    assert (off.regret[:, -1] == 0).all() and (on.regret[:, -1] >= 2 - 1e-6).all()
    assert late_return(off).mean() == approx(-50.800048, abs=2.5)  # the value of 0.1-greedy on Q*
    assert late_return(on).min() > late_return(off).max()
    assert np.isinf(on.regret).any()
    assert not np.isnan(on.regret).any() and not np.isnan(on.interval()).any()


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_seed_is_the_same_however_the_work_is_split(grid, learner, monkeypatch):
    together = train(grid, learner, steps=3000, seeds=4, checkpoints=30)
    monkeypatch.setattr(loop, "_LONGEST_BURST", 7)
    alone = train(grid, learner, steps=3000, seeds=[2], checkpoints=3)
    assert np.array_equal(alone.q[0], together.q[2]) and not np.array_equal(alone.q[0], together.q[1])
    for measure in ("regret", "reward", "episodes", "cumulative_regret"):
        assert np.array_equal(getattr(alone, measure)[0], getattr(together, measure)[2, 9::10])


def test_each_checkpoint_scores_the_greedy_policy_of_its_moment(grid):
    constant = {"seeds": 1, "step_size": 0.3, "explore": 0.5}
    whole = train(grid, "q_learning", steps=2000, checkpoints=7, **constant)
    assert whole.steps.tolist() == [285, 571, 857, 1142, 1428, 1714, 2000]
    for steps, regret in zip(whole.steps, whole.regret[0], strict=True):
        q = train(grid, "q_learning", steps=steps, checkpoints=1, **constant).q[0]
        assert regret == approx(score(grid, greedy(q)).regret, abs=1e-8)


@settings(max_examples=30, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(LEARNERS), st.sampled_from([0, 0.5, 0.95]))
def test_regret_matches_dense_algebra_on_random_models(seed, learner, gamma):
    rng = np.random.default_rng(seed)
    P, R = rng.dirichlet(np.full(5, 0.5), (5, 3)), rng.normal(size=(5, 3))
    unavailable = (rng.random((5, 3)) < 0.4) & (np.arange(3) != rng.integers(3, size=(5, 1)))
    mdp = MDP.from_arrays(P, np.where(unavailable, -np.inf, R), gamma=gamma)
    result = train(mdp, learner, steps=200, seeds=[seed], checkpoints=2, horizon=7, explore=0.7)
    assert np.array_equal(np.isfinite(result.q[0]), ~unavailable) and np.isfinite(result.reward).all()

    best, policy = np.zeros(5), greedy(result.q[0])
    for _ in range(600):
        best = np.where(unavailable, -np.inf, R + gamma * P @ best).max(axis=1)
    values = np.linalg.solve(np.eye(5) - gamma * np.einsum("sa,sat->st", policy, P), (policy * R).sum(axis=1))
    assert result.regret[0, -1] == approx((best - values).mean(), abs=1e-6)


def test_starts_and_outcomes_are_sampled_by_their_probabilities():
    rng = np.random.default_rng(0)
    P, initial = rng.dirichlet(np.ones(7), (7, 1)), rng.dirichlet(np.ones(7))
    for state in range(7):
        R = np.broadcast_to(np.eye(7)[state], P.shape)
        mdp = MDP.from_arrays(P, R, gamma=0.5, initial=initial)
        earned = train(mdp, "q_learning", steps=200_000, seeds=1, horizon=1, checkpoints=1).reward.item()
        assert earned / 200_000 == approx(initial @ P[:, 0, state], abs=0.004)


def test_ties_and_exploration_are_even_among_available_actions():
    bandit = deterministic([[(0, 1), (0, -np.inf), (0, 10), (0, 100)]], gamma=0)
    for explore in (0, 1):
        result = train(bandit, "q_learning", steps=100_000, seeds=1, step_size=0, explore=explore)
        assert result.reward[0, -1] / 100_000 == approx(37, abs=0.6)


def test_episodes_end_at_the_time_limit():
    endless = gym.make("GridMDP-Obstacles-v0", max_episode_steps=7)
    with pytest.warns(UserWarning, match="max_episode_steps"):
        cut = train(gym.make("GridMDP-v0", max_episode_steps=2), "sarsa", steps=100, seeds=1)
    assert cut.episodes[0, -1] == 50
    assert train(endless, "sarsa", steps=700, seeds=1).episodes[0, -1] == 100
    assert train(endless.unwrapped, "sarsa", steps=700, seeds=1).episodes[0, -1] == 0
    assert train(endless.unwrapped.mdp, "sarsa", steps=3000, seeds=1).episodes[0, -1] == 3


def test_there_is_at_most_one_checkpoint_a_step(grid):
    result = train(grid, "sarsa", steps=5, seeds=np.array([9, 4]))
    assert result.steps.tolist() == [1, 2, 3, 4, 5] and result.seeds.tolist() == [9, 4]
    assert result.regret.shape == (2, 5) and result.q.shape == (2, 25, 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learner": "qlearning"}, "choose from q_learning"),
        ({"alpha": 0.1}, "no setting 'alpha'; it has step_size"),
        ({"planning_steps": 3}, "no setting 'planning_steps'"),
        ({"learner": "dyna_q", "planning_steps": 10**9}, "over the limit"),
        ({"steps": None}, "either steps= or episodes="),
        ({"episodes": 5}, "either steps= or episodes="),
        ({"steps": None, "episodes": 0}, "episodes must be a whole number"),
        ({"steps": None, "episodes": 10**9}, "over the limit of 2 GiB"),
        (
            {"steps": None, "episodes": 5, "problem": gym.make("GridMDP-Obstacles-v0").unwrapped},
            "no episode can end",
        ),
        ({"learner": "psrl", "problem": gym.make("GridMDP-v0").unwrapped}, "needs a time limit"),
        ({"learner": "ucbvi", "gamma": 1, "horizon": 10**9}, "a plan for 1,000,000,000 steps"),
        ({"learner": "ucbvi", "bonus": -1}, "bonus must be"),
        ({"learner": "sarsa_lambda", "trace_decay": 1.1}, "trace_decay must be"),
        ({"steps": 0}, "steps must be a whole number"),
        ({"steps": 10**30}, "over the limit"),
        ({"steps": 10**10, "checkpoints": 10**10}, "over the limit of 2 GiB"),
        ({"seeds": 10**30}, "100,000 seeds"),
        ({"seeds": []}, "100,000 seeds"),
        ({"seeds": "3"}, "seeds must be a whole number"),
        ({"seeds": [1, -1]}, "a seed must be"),
        ({"seeds": [1, 1]}, "listed 2 times"),
        ({"horizon": 0}, "horizon must be"),
        ({"step_size": 1.5}, "step_size must be a number from 0 to 1"),
        ({"step_size": PerVisit(0)}, "scale of PerVisit"),
        ({"explore": PerVisit(3)}, "explore must be"),
        ({"explore": float("nan")}, "explore must be"),
        ({"explore": (1, 0)}, "both above 0"),
        ({"explore": lambda done: 2 * done}, r"explore\(0.6\) must be"),
        ({"initial_value": np.inf}, "initial_value must be"),
        ({"problem": gym.make("Taxi-v4")}, "pass gamma="),
        ({"problem": gym.make("GridMDP-Obstacles-v0").unwrapped, "gamma": 1}, "regret has no meaning"),
    ],
)
def test_bad_requests_are_refused_by_name(grid, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train(**{"problem": grid, "learner": "q_learning", "steps": 10, "seeds": 1} | change)


@pytest.mark.skipif(os.name == "nt", reason="sends itself a POSIX signal")
@pytest.mark.parametrize("call", [train, experiment])
def test_ctrl_c_ends_the_call_and_its_threads(grid, call, monkeypatch):
    started, running, learn = threading.Event(), [], loop.Trainer.learn

    def watched(self, until, stop):
        running.append(self)
        started.set()
        try:
            learn(self, until, stop)
        finally:
            running.remove(self)

    monkeypatch.setattr(loop.Trainer, "learn", watched)
    threading.Thread(target=lambda: started.wait(60) and os.kill(os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        call(grid, "dyna_q", steps=10**11, seeds=8, checkpoints=1)  # hours of work
    for _ in range(3000):
        time.sleep(0.01 * bool(running))
    assert not running
