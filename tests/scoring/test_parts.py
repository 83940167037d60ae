"""A score's figures for each part are those of that part scored alone."""

import json

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

from gridmdp_envs.model import MDP, Outcomes
from gridmdp_envs.model.parts import Parts
from planners import PartScore, by_step, score, solve
from tests.scoring.oracles import RIGHT, UNIT_COST, Dense

pytestmark = pytest.mark.filterwarnings("ignore:no goal")


def joined(models, chances):
    firsts = np.cumsum([0] + [mdp.n_states for mdp in models])
    tables = [
        mdp.outcomes._replace(next_state=mdp.outcomes.next_state + first)
        for mdp, first in zip(models, firsts, strict=False)
    ]
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(table.offsets) for table in tables)]))

    def stacked(name):
        return (
            None
            if getattr(models[0], name) is None
            else np.concatenate([getattr(mdp, name) for mdp in models])
        )

    return MDP(
        Outcomes(offsets, *map(np.concatenate, list(zip(*tables, strict=True))[1:])),
        models[0].n_actions,
        gamma=models[0].gamma,
        initial=np.concatenate([chance * mdp.initial for mdp, chance in zip(models, chances, strict=True)]),
        goals=stacked("goals"),
        reward_decay=stacked("reward_decay"),
        parts=Parts(tuple("abcd"[: len(models)]), np.repeat(np.arange(len(models)), np.diff(firsts))),
    )


def assert_as_alone(models, chances, agents, whole, horizon):
    result = score(joined(models, chances), whole, horizon)
    assert list(result.parts) == [label for label, chance in zip("abcd", chances, strict=False) if chance]
    for label, part in result.parts.items():
        alone = score(models["abcd".index(label)], agents["abcd".index(label)], horizon)
        assert part.label == label
        for name in PartScore._fields[1:]:
            figure = getattr(alone, name)
            assert getattr(part, name) == (figure if figure is None else approx(figure, rel=1e-9, abs=1e-11))
    return result


def grid(*layout, **keywords):
    return gym.make("GridMDP-v0", layout=layout, **keywords).unwrapped.mdp


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("steps", [0, 3])
@pytest.mark.parametrize("decays", [False, True])
def test_random_models(gamma, steps, decays):
    parts = [Dense(size, size, gamma, decays) for size in (4, 90, 7, 30)]
    rows = [np.array([part.policy() for _ in range(steps or 1)]) for part in parts]
    *agents, whole = (by_step(some) if steps else some[0] for some in (*rows, np.concatenate(rows, axis=1)))
    assert_as_alone([part.mdp for part in parts], [0.2, 0.7, 0, 0.1], agents, whole, 6)


@pytest.mark.parametrize("keywords", [{}, {"gamma": 1}, {"gamma": 1, "slip": 0}, {"gamma": 1, **UNIT_COST}])
@pytest.mark.parametrize("horizon", [None, 5])
def test_maps_that_are_won_lost_and_never_finished(keywords, horizon):
    models = [grid(*layout, **keywords) for layout in (["S.G"], ["S.P", "..G"], ["G.S"])]
    agents = [np.full(mdp.n_states, RIGHT) for mdp in models]
    assert_as_alone(models, [0.5, 0.25, 0.25], agents, np.concatenate(agents), horizon)


@pytest.mark.parametrize("horizon", [None, 5])
def test_endless_parts(horizon):
    models = [MDP.from_arrays(np.ones((1, 2, 1)), [[1.0, paid]], gamma=1) for paid in (0.25, 0.5, 2)]
    assert_as_alone(models, [0.5, 0.25, 0.25], [[1]] * 3, [1, 1, 1], horizon)


@pytest.mark.parametrize("horizon", [None, 5])
def test_finite_parts_beside_an_endless_one(horizon):
    models = [MDP.from_arrays(np.ones((1, 2, 1)), [[1.0, paid]], gamma=1) for paid in (0.25, 0)]
    models.append(MDP.from_arrays(np.ones((1, 2, 1)), [[-1.0, 0.0]], gamma=1))
    result = assert_as_alone(models, [0.5, 0.25, 0.25], [[1]] * 3, [1, 1, 1], horizon)
    assert [part.regret for part in result.parts.values()] == [0.75 * (horizon or 1), np.inf, 0]


def test_the_report_shows_the_spread_and_the_worst():
    mdp = joined([grid(row, slip=0) for row in ("S.G", "GS.", "G.S")], [1 / 3] * 3)
    result = score(mdp, np.full(9, RIGHT), 10)
    lines = [line.split() for line in str(result).splitlines()]
    assert ["regret", "0", "0.9", "1"] in lines and ["success", "0.00%", "0.00%", "100.00%"] in lines
    assert "Worst: b (regret 1), c (regret 0.9)" in str(result)
    assert [part["label"] for part in json.loads(json.dumps(result.to_dict()))["parts"]] == ["a", "b", "c"]
    assert "Worst" not in str(score(mdp, solve(mdp)))
    assert score(grid("S.G"), [RIGHT] * 3).parts is None


def test_a_family_of_maps_with_one_network():
    def agent(views):
        return np.reshape(views, (len(views), -1)) @ np.arange(views[0].size) % 4

    def on(map_seed):
        env = gym.make("GridMDP-Random-v0", size=6, map_seed=map_seed, observation="egocentric")
        return score(env, agent, batched=True)

    for seed, part in on(range(5, 9)).parts.items():
        alone = on(seed)
        assert part[1:] == approx([getattr(alone, name) for name in PartScore._fields[1:]])
