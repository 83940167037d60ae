"""The parts of the benchmarks that need no peer: the models, the cross-check and the tables."""

import numpy as np
import pytest

import planners
from benchmarks.models import CUBE, MODELS, NEARLY_ACYCLIC, OPERATIONS, SHORTEST_PATHS
from benchmarks.models.grids import random_grid
from benchmarks.peers.spsolve import SparseModel
from benchmarks.tables import Bytes, Seconds, Table, compared, limited
from benchmarks.timing import DisagreementError, require_agreement, timed_on_new_models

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


def test_a_row_is_judged_by_the_fastest_peer():
    rows = [
        {"model": "a"} | compared(Seconds(0.002), {"slow": Seconds(3), "fast": Seconds(0.008)}, 5),
        {"model": "b"} | limited(Bytes(5e8), Bytes(1e9)),
    ]
    lines = Table("Title", "Note.", rows).markdown().splitlines()
    header, _, first, second = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:6])
    assert header == ["model", "GridMDP", "slow", "fast", "ratio", "target", "met"]
    assert first == ["a", "2 ms", "3 s", "8 ms", "4x", "5x", "**no**"]
    assert second == ["b", "500 MB", "", "", "", "under 1 GB", "yes"]
