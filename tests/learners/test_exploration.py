"""Cumulative regret, budgets in episodes, and the learners that plan."""

import pickle

import gymnasium as gym
import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from gridmdp_envs.model import MDP
from planners import Results, backward_induction, by_step, experiment, greedy, plot_learning, score, train
from planners.learners import draws, task
from planners.learners.experiments.workers import WithModules
from planners.learners.loop import Stop, Trainer
from planners.learners.settings import Baseline
from tests.learners.models import PLANNING, deterministic

RIVER, BEST_SWIM = "GridMDP-RiverSwim-v0", 3.397264
DITHERING = {"explore": 0.1, "initial_value": 0}


@pytest.fixture(autouse=True)
def in_this_process():
    with joblib.parallel_config(n_jobs=1):
        yield


def random_model(seed, gamma):
    rng = np.random.default_rng(seed)
    P, R = rng.dirichlet(np.full(5, 0.5), (5, 3)), rng.normal(size=(5, 3))
    return P, R, MDP.from_arrays(P, R, gamma=gamma, initial=0)


def dense_gaps(P, R, gamma, limit):
    q = [R]
    for _ in range(limit - 1 if gamma == 1 else 400):
        q.insert(0, R + gamma * P @ q[0].max(axis=1))
    q = np.array(q if gamma == 1 else q[:1] * limit)
    return q.max(axis=2, keepdims=True) - q


def trainer(mdp, learner, limit, steps, seed=0, **given):
    baseline = Baseline(learner, given, task.spec_of(mdp, limit), steps)
    return Trainer(task.Task(mdp, limit, task.Budget.of(steps, None, 1)), baseline, seed)


@settings(max_examples=12, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(["q_learning", "sarsa", "psrl"]), st.sampled_from([0.9, 1]))
def test_cumulative_regret_sums_the_gaps_of_the_actions_taken(seed, learner, gamma):
    P, R, mdp = random_model(seed, gamma)
    gaps, run, lost = dense_gaps(P, R, gamma, 4), trainer(mdp, learner, 4, 30, seed), [0]
    for step in range(30):
        before = run.tables.visits.copy()
        run.learn(step + 1, Stop())
        lost.append(lost[-1] + (gaps[step % 4] * (run.tables.visits - before)).sum())
    result = train(mdp, learner, steps=30, seeds=[seed], horizon=4, checkpoints=10)
    assert result.cumulative_regret[0] == approx(lost[3::3], abs=1e-6)


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("members", [None, 3])
def test_an_own_learners_episodes_and_gaps_are_those_that_it_saw(gamma, members):
    P, R, mdp = random_model(1, gamma)
    gaps, lost, returns = dense_gaps(P, R, gamma, 4), [], []

    def wanderer(env, seed):
        yield np.zeros(5, int)
        while True:
            states, earned = env.reset()[0], 0
            for step in range(4):
                after, rewards, *_ = env.step(actions := env.action_space.sample())
                lost.append(gaps[step, states, actions].sum())
                states, earned = after, earned + rewards
            returns.extend(np.ravel(earned))

    keywords = {"id": "GridMDP-Tabular-v0", "mdp": mdp, "max_episode_steps": 4}
    env = gym.make_vec(num_envs=members, **keywords) if members else gym.make(**keywords)
    curves = experiment(env, wanderer, episodes=12, seeds=1, checkpoints=2, progress=False)["wanderer"]
    assert curves.cumulative_regret[0] == approx([sum(lost[: len(lost) // 2]), sum(lost)], abs=1e-6)
    assert curves.returns[0] == approx(returns) and (curves.lengths == 4).all()
    assert curves.steps.tolist() == [[24, 48]] and curves.episodes.tolist() == [[6, 12]]


@pytest.mark.parametrize(("name", "best"), [(RIVER, BEST_SWIM), ("FrozenLake-v1", 0.7441902878)])
def test_at_gamma_1_its_mean_is_the_return_that_was_missed(name, best):
    run = train(gym.make(name), "q_learning", episodes=500, seeds=40, gamma=1, checkpoints=1)
    noise = run.cumulative_regret[:, 0] - (500 * best - run.returns.sum(axis=1))
    assert abs(noise.mean()) < 4 * stats.sem(noise) < 0.1 * run.cumulative_regret.mean()


def test_too_many_gaps_are_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="cumulative_regret is not recorded"):
        run = train(gym.make("GridMDP-v0"), "q_learning", steps=10, seeds=1, gamma=1, horizon=10**9)
    with pytest.raises(ValueError, match="has no cumulative_regret"):
        run.interval("cumulative_regret")


def test_episodes_are_the_same_run_as_steps():
    grid, constant = gym.make("GridMDP-v0"), {"step_size": 0.3, "explore": 0.3, "seeds": [5]}
    run = train(grid, "sarsa", episodes=3000, checkpoints=3, **constant)
    assert run.episodes.tolist() == [[1000, 2000, 3000]] and run.lengths.max() <= 100
    assert run.steps[0].tolist() == run.lengths.cumsum()[999::1000].tolist()
    assert run.reward[0] == approx(run.returns.cumsum()[999::1000])
    same = train(grid, "sarsa", steps=run.steps[0, -1], checkpoints=1, **constant)
    assert np.array_equal(same.q, run.q) and same.cumulative_regret[0, -1] == run.cumulative_regret[0, -1]
    assert same.episodes[0, -1] == 3000 and same.returns is None


def test_schedules_go_by_the_fraction_of_episodes():
    mdp = deterministic([[(0, 1)]], gamma=0)
    run = train(mdp, "q_learning", episodes=3, horizon=2, seeds=1, step_size=(0.8, 0.1), initial_value=0)
    assert run.q.item() == approx(1 - (0.2 * 0.6 * 0.8) ** 2)


def test_a_learner_that_ends_before_its_episodes_is_an_error():
    def idle(env, seed):
        yield np.zeros(6, int)

    with pytest.raises(RuntimeError, match="ended after 0 of 5 episodes"):
        experiment(RIVER, idle, episodes=5, seeds=1, progress=False)


def test_rewards_that_decay_are_reported_as_they_are_paid():
    table = deterministic([[(1, 0)], [(2, 0)], [(0, 1)]], gamma=0.9).outcomes
    table = table._replace(terminated=np.array([False, False, True]))
    mdp = MDP(table, 1, gamma=0.9, initial=0, reward_decay=np.array([0, 0, 0.1]))
    run = train(mdp, "q_learning", episodes=10, seeds=1)
    assert run.returns == approx(0.7) and run.reward[0, -1] == approx(7)


def test_a_whole_plan_is_scored_and_kept(tmp_path):
    river = gym.make(RIVER)
    best = backward_induction(river).policy

    def planner(env, seed):
        yield by_step(best) if seed else best[0]

    results = experiment(river, [planner, "psrl"], steps=200, seeds=2, folder=tmp_path, progress=False)
    assert results["planner"].regret[1, -1] == 0 < results["planner"].regret[0, -1]
    results.save(tmp_path / "results.csv")
    for kept in results, Results.load(tmp_path), Results.load(tmp_path / "results.csv"):
        assert kept == results and np.array_equal(kept.policies("planner")[1].argmax(axis=2), best)
        for learner in kept.learners:
            returns = [score(river, by_step(plan)).expected_return for plan in kept.policies(learner)]
            assert kept[learner].regret[:, -1] == approx(BEST_SWIM - np.array(returns), abs=1e-6)


def test_runs_by_episode_are_saved_summed_up_and_plotted(tmp_path):
    results = experiment("GridMDP-v0", "sarsa", episodes=30, seeds=3, folder=tmp_path, progress=False)
    results.save(tmp_path / "results.csv")
    assert Results.load(tmp_path / "results.csv") == results == Results.load(tmp_path)
    curves, summary = results["sarsa"], results.summary()
    assert summary["cumulative_regret"] == approx(curves.cumulative_regret[:, -1].mean())
    assert summary["reward_per_step"] == approx(curves.returns.sum() / curves.lengths.sum())
    for measure in "cumulative_regret", "lengths":
        ax = plot_learning(results, measure=measure)
        assert ax.get_xlabel() == "episodes" and ax.lines[0].get_xdata().tolist() == list(range(1, 31))
        assert ax.lines[0].get_ydata() == approx(getattr(curves, measure).mean(axis=0))


def test_psrl_is_ahead_of_ucbvi_on_river_swim_and_both_of_dithering():
    learners = {"psrl": "psrl", "ucbvi": "ucbvi", "dithering": ("q_learning", DITHERING)}
    results = experiment(RIVER, learners, episodes=3000, seeds=8, checkpoints=2, progress=False)
    psrl, ucbvi, dithering = (results[name].interval("cumulative_regret") for name in learners)
    assert psrl.high[-1] < ucbvi.low[-1] and ucbvi.high[-1] < dithering.low[-1]
    assert psrl.mean[1] < 1.3 * psrl.mean[0] and ucbvi.mean[1] < 1.5 * ucbvi.mean[0]


def test_psrl_solves_deep_sea_where_dithering_fails():
    sea, budget = gym.make("GridMDP-DeepSea-v0", size=14), {"episodes": 3000, "seeds": 3, "checkpoints": 1}
    assert (train(sea, "psrl", **budget).returns[:, -100:].mean(axis=1) > 0.8).all()
    assert train(sea, "q_learning", **budget, **DITHERING).returns.max() < 0.5


@pytest.mark.parametrize("gamma", [0.8, 1])
def test_ucbvi_plans_on_its_counts_with_its_bonus(gamma):
    _, R, mdp = random_model(2, gamma)
    run = trainer(mdp, "ucbvi", 100, 3000, bonus=0.5, explore=1)
    run.learn(3000, Stop())
    counts, seen = np.zeros((5, 3, 5)), run.memory.experience
    for (state, action), at in np.ndenumerate(seen.first):
        while at:
            counts[state, action, seen.outcomes[at]["next_state"]] = seen.outcomes[at]["count"]
            at = seen.outcomes[at]["link"]
    n, values, tables = counts.sum(axis=2), np.zeros(5), []
    for left in range(1, 101):
        ceiling = R.max() * (left if gamma == 1 else 5)
        bonus = 0.5 * (np.ptp(R) / np.sqrt(n) + ceiling / n)
        tables.insert(0, np.minimum(ceiling, R + bonus + gamma * counts @ values / n))
        values = tables[0].max(axis=1)
    assert n.sum() == 3000
    assert run.memory.q == approx(np.concatenate(tables if gamma == 1 else tables[:1]), rel=1e-4)


def test_psrl_draws_rewards_from_the_normal_gamma_posterior():
    bandit = deterministic([[(0, 2)]], gamma=1)
    drawn = train(bandit, "psrl", episodes=4, horizon=1, seeds=500, checkpoints=1).q.ravel()
    rate = (2**2 + 4 * 2**2 - 8**2 / 5) / 2
    assert stats.kstest(drawn, stats.t(6, 8 / 5, np.sqrt(rate / (3 * 5))).cdf).pvalue > 0.01


def test_psrl_draws_transitions_from_the_dirichlet_posterior():
    # The loop has been seen 4 times, and the prior's one try is half the loop and half the episode's end.
    loop = deterministic([[(0, 1)]], gamma=1)
    q = train(loop, "psrl", episodes=2, horizon=2, seeds=500, checkpoints=1).q[:, :, 0, 0]
    ending = 2 - q[:, 0] / q[:, 1]
    for chance in 0.02, 0.1, 0.3:
        assert (ending < chance).mean() == approx(stats.beta(0.5, 4.5).cdf(chance), abs=0.06)


@pytest.mark.parametrize("shape", [1.0, 1.5, 400.0])
@pytest.mark.filterwarnings("ignore:overflow encountered in scalar multiply")
def test_gamma_variates(shape):
    drawn = [draws.gamma_variate(shape, counter) for counter in range(5000)]
    assert stats.kstest(drawn, stats.gamma(shape).cdf).pvalue > 0.01


@pytest.mark.parametrize("learner", PLANNING)
def test_a_planner_learns_a_discounted_problem_however_the_work_is_split(learner):
    river = gym.make(RIVER)
    run = train(river, learner, steps=100_000, seeds=2, gamma=0.95, checkpoints=7)
    assert (greedy(run.q).argmax(axis=2) == 1).all()  # always upstream
    assert np.array_equal(
        train(river, learner, steps=100_000, seeds=[1], gamma=0.95, checkpoints=1).q[0], run.q[1]
    )


class Lever(gym.Env, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        self.observation_space = self.action_space = gym.spaces.Discrete(2)
        self.prize = 1.0


def test_an_environment_reaches_a_worker_as_it_is():
    env = gym.wrappers.TimeLimit(Lever(), 5)
    env.unwrapped.prize = 7.0
    assert pickle.loads(pickle.dumps(WithModules(lambda: env.unwrapped.prize)))() == 7.0
