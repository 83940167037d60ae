"""Agents that take many observations at once, and the wrappers of standard PPO code."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from joblib import parallel_config
from pytest import approx
from scipy.special import softmax

import gridmdp_envs
import planners
from gridmdp_envs import MDP
from planners import policy_table, score
from tests.scoring.oracles import RIGHT, assert_mean


def linear(size, n_actions=4):
    weights = np.random.default_rng(0).normal(size=(size, n_actions)) / np.sqrt(size)
    return lambda batch: softmax(np.reshape(batch, (len(batch), -1)) @ weights, axis=1)


@pytest.mark.parametrize("observation", ["state", "coordinates", "one_hot", "image"])
def test_a_batch_gives_what_one_at_a_time_gives(observation):
    env = gym.make("GridMDP-v0", observation=observation)
    agent = linear(np.size(env.reset(seed=0)[0]))
    assert policy_table(env, agent, batched=True) == approx(policy_table(env, lambda one: agent([one])))


@pytest.mark.parametrize("wrap", [lambda env: env, wrappers.FlattenObservation])
def test_batches_are_few_and_bounded_and_little_is_asked_twice(wrap):
    env, sizes = wrap(gym.make("GridMDP-Random-v0", size=40, observation="image")), []

    def agent(batch):
        sizes.append((len(batch), batch.nbytes))
        return np.full(len(batch), RIGHT)

    assert score(env, agent, batched=True).regret == approx(score(env, np.full(1600, RIGHT)).regret)
    counts, nbytes = np.transpose(sizes)
    assert len(sizes) <= 4 and nbytes.max() <= 2**22 and counts.sum() <= 1.1 * env.unwrapped.live.sum()


def test_tuples_are_stacked_as_a_vector_environment_stacks_them():
    env = gym.make("Blackjack-v1")
    batched = score(env, lambda hands: hands[0] < 17, gamma=1, batched=True)
    assert batched.value == approx(score(env, lambda hand: hand[0] < 17, gamma=1).value)


def test_names_and_actions_that_do_not_start_at_0():
    moves = [(0, 1), (1, 0)]
    mdp = MDP.from_function(lambda state, move: [(1, "end", move[0], True)], "home", moves, gamma=1)
    assert (
        score(
            mdp, lambda states: [(1, 0) if state == "home" else None for state in states], batched=True
        ).value
        == 1
    )
    assert score(mdp, lambda states: [[0.75, 0.25]] * len(states), batched=True).value == 0.25
    env = wrappers.TransformAction(
        gym.make("GridMDP-v0", layout=["SG"], slip=0), lambda a: a - 5, gym.spaces.Discrete(4, start=5)
    )
    assert score(env, lambda states: np.full((len(states), 1), RIGHT + 5), batched=True).value == 1


def rarely_exploring(states, rng=np.random.default_rng(0)):  # noqa: B008
    return np.where(rng.random(len(states)) < 0.002, 0, RIGHT)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (rarely_exploring, "samples or has a memory"),
        (lambda states: np.random.default_rng().integers(4, size=len(states)), "samples or has a memory"),
        (lambda states: softmax(np.outer(states - states.mean(), range(4)), axis=1), "rest of the batch"),
        (lambda states: RIGHT, "neither 20 actions nor probabilities of shape"),
        (lambda states: np.ones((4, len(states))) / 4, "neither 20 actions"),
        (lambda states: (states * 0, np.ones((len(states), 4))), "neither 20 actions"),
        (lambda states: states, r"cell \(1, 0\) the agent returned 5, which is not an action from 0 to 3"),
        (lambda states: np.ones((len(states), 4)), "not probabilities"),
    ],
)
def test_refusals(agent, message):
    with pytest.raises(ValueError, match=message):
        score(gym.make("GridMDP-v0"), agent, batched=True)


def always_right(states):
    return np.full(len(states), RIGHT)


def yields_a_batched_agent(env, seed):
    yield always_right


def test_everything_that_takes_an_agent_takes_a_batched_one(tmp_path):
    env = gym.make("GridMDP-v0", layout=["S.G"], slip=0)
    assert len(list(planners.episode_text(env, always_right, batched=True))) == 3
    assert planners.save_gif(env, always_right, tmp_path / "episode.gif", batched=True).exists()
    assert planners.plot_mistakes(env, always_right, batched=True).get_title() == "No mistakes"
    assert planners.collect(env, always_right, episodes=1, batched=True).states.tolist() == [0, 1]
    with parallel_config("sequential"):
        results = planners.experiment(
            env, yields_a_batched_agent, steps=1, seeds=1, progress=False, batched=True
        )
    assert [curves.regret[0, -1] for curves in results.values()] == [0]
    assert score(env, [RIGHT] * 3, batched=True).regret == 0


def clipped(env, kinds=wrappers):
    env = kinds.FlattenObservation(kinds.RecordEpisodeStatistics(env))
    env = kinds.NormalizeObservation(env)
    spaces = [env.observation_space] if kinds is wrappers else []
    env = kinds.TransformObservation(env, lambda shown: np.clip(shown, -1.5, 1.5), *spaces)
    return kinds.TransformReward(kinds.NormalizeReward(env, gamma=0.9), lambda paid: np.clip(paid, -10, 10))


def small():
    return gym.make(
        "GridMDP-v0", layout=["S..", ".P.", "..G"], observation="coordinates", max_episode_steps=8
    )


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("level", ["single", "members", "vector"])
def test_the_wrappers_of_standard_ppo(level, batched):
    env = {
        "single": lambda: clipped(small()),
        "members": lambda: gym.vector.SyncVectorEnv([lambda: clipped(small())] * 3),
        "vector": lambda: clipped(gym.vector.SyncVectorEnv([small] * 3), wrappers.vector),
    }[level]()
    recording = planners.RecordRegret(env)
    recording.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(40):
        *_, terminated, truncated, _ = recording.step(env.action_space.sample())
        if level == "single" and (terminated or truncated):
            recording.reset()
    statistics = (env.envs[0] if level == "members" else env).env.env.env.obs_rms
    count, network = statistics.count, linear(2)
    cells = np.column_stack(np.divmod(np.arange(9), 3))
    table = network(np.clip((cells - statistics.mean) / np.sqrt(statistics.var + 1e-8), -1.5, 1.5))

    result, expected = (
        score(env, network if batched else lambda one: network([one]), batched=batched),
        score(small(), table),
    )
    for name in "regret", "value", "expected_return", "best_return", "success":
        assert getattr(result, name) == approx(getattr(expected, name), rel=1e-5)
    assert "in the problem's own rewards" in str(result) and statistics.count == count


@pytest.mark.parametrize("batched", [False, True])
def test_vector_wrappers_that_show_fractions_in_a_space_of_integers(batched):
    env = gym.vector.SyncVectorEnv([small] * 2)
    for change in (lambda cells: cells / 2, lambda cells: cells - 0.25):
        env = wrappers.vector.TransformObservation(env, change)
    network = linear(2)
    table = network(np.column_stack(np.divmod(np.arange(9), 3)) / 2 - 0.25)
    result = score(env, network if batched else lambda one: network([one]), batched=batched)
    assert result.value == approx(score(small(), table).value)


def test_the_return_is_the_one_that_ppo_code_logs():
    env, network, rng = clipped(small()), linear(2), np.random.default_rng(0)
    returns, (shown, _) = [], env.reset(seed=0)
    while len(returns) < 520:
        env.env.env.env.update_running_mean = len(returns) < 20
        shown, *_, info = env.step(rng.choice(4, p=network([shown])[0]))
        if "episode" in info:
            returns.append(info["episode"]["r"])
            shown, _ = env.reset()
    assert_mean(returns[20:], score(env, network, batched=True).expected_return)


def test_a_tabulated_environment_shows_its_own_observations():
    env = wrappers.TransformObservation(
        gym.make("FrozenLake-v1"),
        lambda state: {"row": state // 4, "column": state % 4},
        gym.spaces.Dict(row=gym.spaces.Discrete(4), column=gym.spaces.Discrete(4)),
    )
    for problem in env, gridmdp_envs.tabulate(env, gamma=0.9):
        table = policy_table(problem, lambda batch: (batch["row"] + batch["column"]) % 4, batched=True)
        assert table[[0, 1, 6, 14]].argmax(axis=1).tolist() == [0, 1, 3, 1]


@pytest.mark.extras
def test_a_torch_network_in_training_mode_is_refused():
    import torch

    torch.manual_seed(0)
    env = gym.make("GridMDP-v0", observation="one_hot")
    network = torch.nn.Sequential(torch.nn.Linear(25, 4), torch.nn.BatchNorm1d(4))

    def agent(batch):
        return torch.distributions.Categorical(logits=network(torch.as_tensor(batch)))

    with pytest.raises(ValueError, match=r"eval\(\)"):
        score(env, agent, batched=True)
    network.eval()
    table = network(torch.eye(25)).softmax(dim=1)
    assert score(env, agent, batched=True).regret == approx(score(env, table).regret, rel=1e-5)


def test_the_wrappers_of_standard_ppo_on_frozen_lake():
    env = clipped(gym.make("FrozenLake-v1"))
    best = planners.solve(env, gamma=0.99).policy
    result = score(env, lambda batch: best[batch.argmax(axis=1)], gamma=0.99, batched=True)
    assert (result.regret, result.value, result.best_return) == approx((0, 0.542026, 0.7441902878), abs=1e-6)
    assert "in the problem's own rewards" in str(result)
