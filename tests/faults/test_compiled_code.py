"""The package runs its present code, whatever state the compiled kernels on disk are in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gridmdp_envs
import planners

GRID = "import gymnasium as gym, numpy as np, gridmdp_envs, planners\nenv = gym.make('GridMDP-v0')\n"


def python(code, folder, **settings):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    result = subprocess.run(command, cwd=folder, env=environment | settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.fixture
def installed(tmp_path):
    for package in (gridmdp_envs, planners):
        source = Path(package.__file__).parent
        shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("*.nb?"))
    return tmp_path


START = """
import numpy as np
from planners.kernels.residuals import largest_finite
print(largest_finite(np.array([1.0, -3.0])))
"""


def test_a_truncated_cache_file(installed):
    assert python(START, installed) == ["3.0"]
    files = list(installed.rglob("*.nb?"))
    for path in files:
        path.write_bytes(path.read_bytes()[:40])
    assert files and python(START, installed) == ["3.0"]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_no_room_for_a_cache_file(installed):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    assert python(limit + START, installed) == ["3.0"]


def test_an_upgrade_that_changes_a_constant_in_another_file(installed):
    (installed / "rate.py").write_text("RATE = 2")
    (installed / "scaling.py").write_text(
        "from planners.kernels.jit import kernel\nfrom rate import RATE\n"
        "@kernel\ndef scaled(x) -> int: return RATE * x"
    )
    code = "import scaling; print(scaling.scaled(5))"
    assert python(code, installed) == ["10"]
    (installed / "rate.py").write_text("RATE = 3")
    assert python(code, installed) == ["15"]


def test_without_the_compiler(installed):
    code = """
for name in "solve value_iteration gauss_seidel prioritized_sweeping modified_policy_iteration".split():
    print(f"{getattr(planners, name)(env).start_value:.6f}")
print(f"{planners.policy_iteration(env).start_value:.6f} {planners.solve(env, gamma=1).start_value:.6f}")
print(f"{planners.score(env, np.zeros(25, int)).value:.6f}")
print(f"{planners.solve(gym.make('GridMDP-Obstacles-v0')).values[0]:.4f}")
for slip in 0, 0.5:
    hall = gym.make("GridMDP-v0", layout="S.G", slip=slip, step_reward=-1, goal_reward=-1, gamma=1)
    print(f"{planners.solve(hall).start_value:.4f}")
planners.train(env, "q_learning", steps=200, seeds=1)
"""
    expected = [*["0.293299"] * 6, "1.000000", "0.010684", "63.2225", "-2.0000", "-4.0000"]
    assert python(GRID + code, installed, NUMBA_DISABLE_JIT="1") == expected
