"""The parts of the benchmarks that need no peer: the models, the cross-check and the tables."""

import numpy as np
import pytest

import planners
from benchmarks.models import CUBE, MODELS, NEARLY_ACYCLIC, OPERATIONS, SHORTEST_PATHS
from benchmarks.models.grids import random_grid
from benchmarks.peers import dijkstra
from benchmarks.peers.pairs import available_pairs
from benchmarks.peers.spsolve import SparseModel
from benchmarks.tables import Bytes, Seconds, Table, compared, with_mean
from benchmarks.timing import DisagreementError, require_agreement, timed_on_new_models, timed_once
from gridmdp_envs import MDP

SCALE = 0.002


@pytest.mark.parametrize("name", MODELS)
def test_a_seed_gives_the_same_model_as_a_new_object(name):
    first, second = MODELS[name](3, SCALE), MODELS[name](3, SCALE)
    assert first is not second
    assert all(map(np.array_equal, first.outcomes, second.outcomes))


@pytest.mark.parametrize("name", OPERATIONS | CUBE | SHORTEST_PATHS | NEARLY_ACYCLIC)
def test_another_seed_gives_another_model(name):
    first, second = MODELS[name](3, 0.005), MODELS[name](4, 0.005)
    assert not all(map(np.array_equal, first.outcomes, second.outcomes))


def test_shuffling_moves_states_and_keeps_values():
    shuffled = planners.solve(MODELS["shuffled states 100x100"](0, 0.02)).values
    plain = planners.solve(random_grid(100, 0.999)(0, 0.02)).values
    assert not np.allclose(shuffled, plain)
    np.testing.assert_allclose(np.sort(shuffled), np.sort(plain), atol=1e-7)


def test_the_scipy_peer_finds_the_published_value():
    values = SparseModel(MODELS["reference 5x5, gamma 0.9"](0)).policy_iteration()
    assert values[20] == pytest.approx(0.2932992, abs=1e-7)


@pytest.mark.parametrize("theirs", [[1.1, -np.inf], [np.nan, -np.inf], [1, np.inf], [1, 0]])
def test_a_wrong_answer_ends_the_run(theirs):
    require_agreement("a peer", [1, -np.inf], [1 + 1e-7, -np.inf], 1e-6)
    with pytest.raises(DisagreementError, match="a peer"):
        require_agreement("a peer", [1, -np.inf], theirs, 1e-6)


def test_no_model_is_solved_twice():
    seen = []
    timed_on_new_models(seen.append, object)
    assert len(set(seen)) == len(seen) > 1


def test_a_row_is_compared_with_the_fastest_peer():
    rows = [
        {"model": "a"} | compared(Seconds(0.002), {"slow": Seconds(3), "fast": Seconds(0.016)}),
        {"model": "b", "size": Bytes(5e8)} | compared(Seconds(2), {"slow": Seconds(1)}),
    ]
    assert Table("Title", "Note.", with_mean(rows)).markdown().splitlines() == [
        "## Title",
        "",
        "| model | GridMDP | slow | fast | size | ratio |",
        "| --- | ---: | ---: | ---: | ---: | ---: |",
        "| a | 2 ms | 3 s | 16 ms |  | 8x |",
        "| b | 2 s | 1 s |  | 500 MB | 0.5x |",
        "| **geometric mean** |  |  |  |  | 2x |",
        "",
        "Note.",
    ]


def test_dijkstra_gets_only_available_actions_and_the_cheaper_of_two_like_moves(monkeypatch):
    monkeypatch.setattr(dijkstra, "timed_warm", timed_once)
    table = {
        0: {0: [(1, 1, -5, False)], 1: [(1, 1, -2, False)], 2: [(1, 2, -9, True)]},
        1: {1: [(1, 2, -3, True)]},
        2: {action: [(1, 2, 0, True)] for action in range(3)},
        3: {0: [(1, 3, -1, False)]},
    }
    mdp = MDP.from_table(table, gamma=1)
    assert available_pairs(mdp).R[:4].tolist() == [-5, -2, -9, -3]
    assert dijkstra.shortest_paths(mdp).answer.tolist() == [-5, -3, 0, -np.inf]
