import gymnasium as gym
import numpy as np
import pytest

import gridmdp_envs  # noqa: F401
import planners
from planners.files import load_solution, save_solution


@pytest.fixture(scope="module")
def solution():
    return planners.solve(gym.make("GridMDP-v0", layout=".#SG", slip=0, step_reward=-1, gamma=1))


def test_a_solution_loads_back_with_its_infinite_values(tmp_path, solution):
    save_solution(solution, tmp_path / "best.npz")
    loaded = load_solution(tmp_path / "best.npz")
    assert loaded.values == pytest.approx([-np.inf, 0, 1, 0])
    assert loaded(2) == 3 and not loaded.q.flags.writeable
    assert type(loaded.iterations) is int and type(loaded.start_value) is float
    assert all(np.array_equal(value, getattr(loaded, name)) for name, value in vars(solution).items())
    assert np.load(tmp_path / "best.npz", allow_pickle=False)["format_version"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "version 2"),
        ({"values": None}, "no array 'values'"),
        ({"values": np.zeros(5)}, r"values cannot be float64 of shape \(5,\)"),
        ({"policy": np.full(4, 9)}, "not from 0 to 3"),
        ({"q": np.array([print], object)}, "pickled"),
    ],
)
def test_other_files_are_refused(tmp_path, solution, change, message):
    arrays = {"format_version": 1} | vars(solution) | change
    np.savez(tmp_path / "other.npz", **{name: array for name, array in arrays.items() if array is not None})
    with pytest.raises(ValueError, match=message):
        load_solution(tmp_path / "other.npz")


def test_a_failed_write_leaves_the_old_file(tmp_path, solution, monkeypatch):
    def run_out_of_space(file, **arrays):
        file.write(b"half")
        raise OSError("no space")

    path = tmp_path / "best.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", run_out_of_space)
    with pytest.raises(OSError, match="no space"):
        save_solution(solution, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"
