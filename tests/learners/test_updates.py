"""Each learner's update, against a hand calculation."""

import numpy as np
import pytest
from pytest import approx

from gridmdp_envs.model import MDP
from planners.learners import LEARNERS, PerVisit, loop, train
from planners.learners.agent import Agent, Stop, sampled_world
from planners.learners.settings import Baseline
from tests.learners.models import deterministic

# Action 0 of state 0 pays 2 and leads to state 1. The largest reward is 4.
MODEL = deterministic([[(1, 2), (0, -4)], [(0, 0), (1, 1)]], gamma=0.5)
SEEDS = range(40)


def after_one_step(learner, seed=0, memory=(), **settings):
    """The agent after action 0 in state 0, from Q = [[1, 0], [4, 8]] and a step size of 1/4."""
    baseline = Baseline(learner, {"step_size": 0.25, **settings}, MODEL, 1)
    agent = Agent(MODEL, sampled_world(MODEL, None), baseline, seed)
    for name, values in {"q": [[1, 0], [4, 8]], **dict(memory)}.items():
        getattr(agent.memory, name)[:] = values
    agent.progress = agent.progress._replace(state=0, action=0)
    agent.learn(1, Stop())
    return agent


def test_q_learning_backs_up_the_best_action_however_it_explores():
    for seed in SEEDS:  # 1 + (2 + 8/2 - 1) / 4
        assert after_one_step("q_learning", seed, explore=1).memory.q.tolist() == [[2.25, 0], [4, 8]]


def test_sarsa_backs_up_the_action_that_it_then_takes():
    agents = [after_one_step("sarsa", seed, explore=1) for seed in SEEDS]
    # 1 + (2 + 4/2 - 1) / 4 and 1 + (2 + 8/2 - 1) / 4
    assert {(agent.progress.action, agent.memory.q[0, 0]) for agent in agents} == {(0, 1.75), (1, 2.25)}


def test_expected_sarsa_backs_up_the_mean_under_its_policy():
    # The next state is worth 4/4 + 8 * 3/4 = 7, so 1 + (2 + 7/2 - 1) / 4.
    assert after_one_step("expected_sarsa", explore=0.5).memory.q.tolist() == [[2.125, 0], [4, 8]]


def test_double_q_chooses_by_one_table_and_values_by_the_other():
    halves = {"halves": [[[1, 0], [6, 4]], [[3, 0], [2, 12]]]}
    memories = [after_one_step("double_q", seed, halves).memory for seed in SEEDS]
    # Either 1 + (2 + 2/2 - 1) / 4 or 3 + (2 + 4/2 - 3) / 4.
    assert {(*m.halves[:, 0, 0], m.q[0, 0]) for m in memories} == {(1.5, 3, 2.25), (1, 3.25, 2.125)}


def test_dyna_q_replays_only_what_it_has_seen():
    # The real step and two replays each close a quarter of the gap from 1 to 6.
    assert after_one_step("dyna_q", planning_steps=2).memory.q.tolist() == [[6 - 5 * 0.75**3, 0], [4, 8]]


def test_dyna_q_replays_outcomes_as_often_as_they_happen():
    P, R = np.zeros((3, 1, 3)), np.zeros((3, 1, 3))
    P[0, 0, 1:], R[0, 0, 1] = (0.2, 0.8), 1
    coin = MDP.from_arrays(P, R, gamma=1, initial=0, terminal=[1, 2])
    result = train(coin, "dyna_q", steps=50, seeds=5, step_size=0.0005, planning_steps=20_000)
    assert result.q[:, 0, 0] == approx(result.reward[:, -1] / 50, abs=0.03)


def test_actor_critic_follows_the_gradient_of_its_softmax():
    start = {"q": [[np.log(3), 0], [0, 0]], "critic": [1, 6]}
    memory = after_one_step("actor_critic", memory=start, actor_step_size=2).memory
    # The surprise is 2 + 6/2 - 1 = 4. The actor moves by 2 * (1/4) * 4 / 4 times (1 - 3/4, -1/4).
    assert memory.critic.tolist() == [2, 6]
    assert memory.q == approx(np.array([[np.log(3) + 0.125, -0.125], [0, 0]]))


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_truncation_bootstraps_and_a_termination_does_not(learner):
    def learned(ends):
        table = deterministic([[(0, 1)]], gamma=0.9).outcomes._replace(terminated=np.array([ends]))
        mdp = MDP(table, 1, gamma=0.9)  # the ending leads to a live state, as Taxi's does
        agent = Agent(mdp, sampled_world(mdp, 1), Baseline(learner, {"step_size": 0.5}, mdp, 5000), 0)
        agent.learn(5000, Stop())
        assert agent.progress.episodes == 5000
        return (agent.memory.critic if learner == "actor_critic" else agent.memory.q).item()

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
    result = train(deterministic([[(0, 1)]], gamma=0), "q_learning", steps=3, seeds=1, step_size=schedule)
    assert result.q.item() == approx(1 - np.prod(1 - np.array(sizes)))


def test_a_per_visit_step_size_goes_by_earlier_tries():
    agent = after_one_step("q_learning", memory={"tries": [30, 0, 0, 0]}, step_size=PerVisit(2))
    assert agent.memory.q[0, 0] == approx(1 + 5 / 8)  # (2/32) ** 0.75 = 1/8


def test_the_dice_are_splitmix64():
    def reference(n):
        z = n * 0x9E3779B97F4A7C15 % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return ((z ^ z >> 31) >> 11) / 2**53

    assert [loop.uniform(n) for n in (1, 2, 2**62 + 5)] == [reference(n) for n in (1, 2, 2**62 + 5)]
