"""Each learner's update, against a hand calculation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from gridmdp_envs.model import MDP
from planners.kernels.jit import inlined
from planners.learners import PerVisit, train
from planners.learners.draws import uniform
from planners.learners.loop import Stop, Trainer
from planners.learners.rule import Moment, Rule, Transition
from planners.learners.rules import RULES
from planners.learners.settings import Baseline
from planners.learners.task import Budget, Task, spec_of
from tests.learners.models import STEPWISE, deterministic

# Action 0 of state 0 pays 2 and leads to state 1. The largest reward is 4.
MODEL = deterministic([[(1, 2), (0, -4)], [(0, 0), (1, 1)]], gamma=0.5)
SEEDS = range(40)

# Called from Python, the random counter wraps around as it is meant to, but NumPy says so.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar multiply")


def trainer(mdp, learner, steps, seed=0, horizon=None, **settings):
    task = Task(mdp, horizon, Budget.of(steps, None, 1))
    return Trainer(task, Baseline(learner, settings, spec_of(mdp, horizon), steps), seed)


def shown(learner, q=((1, 0), (4, 8)), prepare=None, counter=0, explore=0.0, next_action=0, **settings):
    """The tables and memory after being shown action 0 in state 0, with no loop, at a step size of 1/4."""
    tables, memory = Baseline(learner, settings, spec_of(MODEL, None), 1).blank()
    tables.q[:], memory = q, RULES[learner].reserve(memory, 1)
    if prepare:
        prepare(memory)
    step, now = Transition(0, 0, 2.0, 0.5, 1, next_action), Moment(0.25, 0.0, explore, 0, counter)
    getattr(RULES[learner].update, "py_func", RULES[learner].update)(tables, memory, step, now)
    return tables.q, memory


def test_q_learning_backs_up_the_best_action_however_it_explores():
    assert shown("q_learning", explore=1.0)[0].tolist() == [[2.25, 0], [4, 8]]  # 1 + (2 + 8/2 - 1) / 4


def test_sarsa_backs_up_the_action_that_it_then_takes():
    seen = set()
    for seed in SEEDS:
        run = trainer(MODEL, "sarsa", 1, seed, step_size=0.25, explore=1)
        run.tables.q[:], run.progress = [[1, 0], [4, 8]], run.progress._replace(state=0, action=0)
        run.learn(1, Stop())
        seen.add((run.progress.action, run.tables.q[0, 0]))
    assert seen == {(0, 1.75), (1, 2.25)}  # 1 + (2 + 4/2 - 1) / 4 and 1 + (2 + 8/2 - 1) / 4


def test_expected_sarsa_backs_up_the_mean_under_its_policy():
    # The next state is worth 4/4 + 8 * 3/4 = 7, so 1 + (2 + 7/2 - 1) / 4.
    assert shown("expected_sarsa", explore=0.5)[0].tolist() == [[2.125, 0], [4, 8]]


def test_double_q_chooses_by_one_table_and_values_by_the_other():
    def prepare(memory):
        memory.both[:] = [[[1, 0], [6, 4]], [[3, 0], [2, 12]]]

    results = [shown("double_q", prepare=prepare, counter=seed) for seed in SEEDS]
    # Either 1 + (2 + 2/2 - 1) / 4 or 3 + (2 + 4/2 - 3) / 4.
    assert {(*memory.both[:, 0, 0], q[0, 0]) for q, memory in results} == {(1.5, 3, 2.25), (1, 3.25, 2.125)}


@pytest.mark.parametrize(("optimism", "combine"), [(0, np.mean), (1, np.max)])
def test_double_q_acts_on_the_mean_of_its_tables_or_on_the_larger(optimism, combine):
    run = trainer(MODEL, "double_q", 50, optimism=optimism)
    run.learn(50, Stop())
    assert np.ptp(run.memory.both, axis=0).any()
    assert run.memory.upper == approx(combine(run.memory.both, axis=0))


def test_dyna_q_replays_only_what_it_has_seen():
    # The real step and two replays each close a quarter of the gap from 1 to 6.
    assert shown("dyna_q", planning_steps=2)[0].tolist() == [[6 - 5 * 0.75**3, 0], [4, 8]]


def test_dyna_q_keeps_every_distinct_outcome_as_its_memory_grows():
    rng = np.random.default_rng(0)
    mdp = MDP.from_arrays(np.full((2, 30, 30), 1 / 30), rng.normal(size=(2, 30, 30)), gamma=0.5)
    run = trainer(mdp, "dyna_q", 50_000, explore=1)
    run.learn(50_000, Stop())
    seen = run.memory.experience.outcomes[1 : run.memory.experience.used[0]]
    assert sorted(seen["reward"]) == sorted(mdp.outcomes.reward)
    assert seen["count"].sum() == 50_000 and seen["count"] @ seen["reward"] == approx(
        run.progress.episode_reward
    )


def test_dyna_q_replays_outcomes_as_often_as_they_happen():
    P, R = np.zeros((3, 1, 3)), np.zeros((3, 1, 3))
    P[0, 0, 1:], R[0, 0, 1] = (0.2, 0.8), 1
    coin = MDP.from_arrays(P, R, gamma=1, initial=0, terminal=[1, 2])
    result = train(coin, "dyna_q", steps=50, seeds=5, step_size=0.0005, planning_steps=20_000)
    assert result.q[:, 0, 0] == approx(result.reward[:, -1] / 50, abs=0.03)


def test_actor_critic_follows_the_gradient_of_its_softmax():
    def prepare(critic):
        critic.values[:] = 1, 6

    q, critic = shown("actor_critic", [[np.log(3), 0], [0, 0]], prepare, actor_step_size=2)
    # The TD error is 2 + 6/2 - 1 = 4. The actor moves by 2 * (1/4) * 4 / 4 times (1 - 3/4, -1/4).
    assert critic.values.tolist() == [2, 6]
    assert q == approx(np.array([[np.log(3) + 0.125, -0.125], [0, 0]]))


def shown_episodes(learner, episodes, horizon, **settings):
    """The table after these lists of transitions, from 0 and at a step size of 1/4."""
    tables, memory = Baseline(learner, settings | {"initial_value": 0}, spec_of(MODEL, horizon), 1).blank()
    rule = RULES[learner]
    update, end_episode = (getattr(step, "py_func", step) for step in (rule.update, rule.end_episode))
    for episode in episodes:
        for time, step in enumerate(episode):
            update(tables, memory, step, now := Moment(0.25, 0.0, 0.0, time, 0))
        if end_episode:
            end_episode(tables, memory, now)
    return tables.q


def random_episodes(seed, gamma, horizon):
    """Twenty walks, of which some terminate and some are truncated."""
    rng = np.random.default_rng(seed)
    for _ in range(20):
        length = rng.integers(1, 2 * horizon)
        pairs = rng.integers(2, size=(length + 1, 2)).tolist()
        discounts = [gamma] * (length - 1) + [0.0]
        yield [Transition(*pairs[t], rng.normal(), discounts[t], *pairs[t + 1]) for t in range(length)][
            :horizon
        ]


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([0.3, 0.9, 1.0]))
def test_monte_carlo_averages_the_returns_of_first_visits(seed, gamma):
    episodes, q = list(random_episodes(seed, gamma, 8)), np.zeros((2, 2))
    for episode in episodes:
        rest = episode[-1].discount * q[episode[-1].next_state, episode[-1].next_action]
        pairs, rewards = [step[:2] for step in episode], np.array([step.reward for step in episode])
        rewards[-1] += rest
        for pair in set(pairs):
            later = rewards[pairs.index(pair) :]
            q[pair] += (later @ gamma ** np.arange(len(later)) - q[pair]) / 4
    assert shown_episodes("monte_carlo", episodes, 8) == approx(q)


def test_monte_carlo_learns_where_no_episode_ends():
    run = trainer(deterministic([[(0, 1)]], gamma=0.999), "monte_carlo", 2000, step_size=1)
    run.learn(2000, Stop())
    assert run.tables.q.item() == approx((1 - 0.999**2000) / 0.001)


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([0.3, 1.0]), st.sampled_from([0, 0.01, 0.8, 1]))
def test_sarsa_lambda_matches_a_dense_table_of_replacing_traces(seed, gamma, decay):
    episodes, q = list(random_episodes(seed, gamma, 8)), np.zeros((2, 2))
    for episode in episodes:
        traces = np.zeros((2, 2))
        for state, action, reward, discount, *following in episode:
            traces[state, action] = 1
            q += (reward + discount * q[*following] - q[state, action]) * traces / 4
            traces *= gamma * decay
    assert shown_episodes("sarsa_lambda", episodes, 8, trace_decay=decay) == approx(q, abs=1e-6)


def test_sarsa_lambda_without_traces_is_sarsa():
    same = {"steps": 500, "seeds": 2, "horizon": 9, "checkpoints": 1}
    assert train(MODEL, "sarsa_lambda", trace_decay=0, **same).q == approx(train(MODEL, "sarsa", **same).q)


@inlined
def by_the_clock(tables, episode, state, now):
    return now.time % 2


@inlined
def note_reward(tables, episode, step, now):
    episode[now.time] = step.reward


@inlined
def add_return(tables, episode, now):
    for time in range(now.time):
        tables.q[0, 0] += episode[time]


def test_a_rule_may_have_its_own_memory_way_to_act_and_end_of_episode(monkeypatch):
    rule = Rule(
        lambda spec: {},
        note_reward,
        lambda q, spec: np.zeros(spec.time_limit),
        act=by_the_clock,
        end_episode=add_return,
    )
    monkeypatch.setitem(RULES, "episodic", rule)
    result = train(MODEL, "episodic", steps=11, seeds=1, horizon=3)
    assert result.q[0, 0, 0] == 3 * (2 + 1 + 0)  # three whole episodes of the actions 0, 1, 0


@pytest.mark.parametrize("learner", STEPWISE)
def test_a_truncation_bootstraps_and_a_termination_does_not(learner):
    def learned(ends):
        table = deterministic([[(0, 1)]], gamma=0.9).outcomes._replace(terminated=np.array([ends]))
        mdp = MDP(table, 1, gamma=0.9)  # the ending leads to a live state, as Taxi's does
        run = trainer(mdp, learner, 5000, horizon=1, step_size=0.5)
        run.learn(5000, Stop())
        assert run.progress.episodes == 5000
        return (run.memory.values if learner == "actor_critic" else run.tables.q).item()

    assert learned(ends=False) == approx(10)
    assert learned(ends=True) == approx(1)


@pytest.mark.parametrize(
    ("schedule", "sizes"),
    [
        (0.5, [0.5, 0.5, 0.5]),
        ((0.8, 0.1), [0.8, 0.4, 0.2]),
        (lambda done: 0.9 - 0.9 * done, [0.9, 0.6, 0.3]),
    ],
)
def test_schedules_go_by_the_fraction_done(schedule, sizes):
    result = train(
        deterministic([[(0, 1)]], gamma=0),
        "q_learning",
        steps=3,
        seeds=1,
        step_size=schedule,
        initial_value=0,
    )
    assert result.q.item() == approx(1 - np.prod(1 - np.array(sizes)))


def test_a_per_visit_step_size_goes_by_earlier_tries():
    run = trainer(deterministic([[(0, 1)]], gamma=0), "q_learning", 1, step_size=PerVisit(2), initial_value=0)
    run.tables.visits[:] = 30
    run.learn(1, Stop())
    assert run.tables.q.item() == approx(1 / 8)  # (2/32) ** 0.75


def test_the_random_numbers_are_splitmix64():
    def reference(n):
        z = n * 0x9E3779B97F4A7C15 % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return ((z ^ z >> 31) >> 11) / 2**53

    assert [uniform(n) for n in (1, 2, 2**62 + 5)] == [reference(n) for n in (1, 2, 2**62 + 5)]
