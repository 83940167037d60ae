"""What only a new process shows: start-up, the very first run, and peak memory."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np

from benchmarks.models.builder import scaled_side
from benchmarks.tables import Bytes, Row, Table
from benchmarks.timing import (
    EPSILON,
    DisagreementError,
    Settings,
    Timed,
    require_agreement,
    timed,
    timed_once,
)
from gridmdp_envs import MDP

_README = Path(__file__).parents[2] / "README.md"

_OURS = """
import gymnasium as gym
import gridmdp_envs, planners
print(planners.solve(gym.make({env_id!r}, **{keywords!r}), {epsilon}).start_value)
"""

_QUANTECON = """
import numpy as np
from quantecon.markov import DiscreteDP
model = np.load({path!r})
solution = DiscreteDP(model["R"], model["P"], {gamma}).solve("mpi", epsilon={epsilon})
print(model["initial"] @ solution.v)
"""

# A child's peak starts from its parent's size, so a small process stands between this one and the job.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.check_output([sys.executable, "-c", {script!r}])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def start_up(settings: Settings) -> Table:
    """Whole processes, with nothing compiled and then again."""
    mdp = MDP.from_env(gym.make("GridMDP-v0"))
    P, R = mdp.to_arrays()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        np.savez(path, P=P, R=R, initial=mdp.initial)
        readme = re.findall(r"^```python\n(.*?)^```", _README.read_text(encoding="utf-8"), re.M | re.S)
        programs = {
            "`solve`": ["-c", _OURS.format(env_id="GridMDP-v0", keywords={}, epsilon=EPSILON)],
            "QuantEcon MPI": ["-c", _QUANTECON.format(path=str(path), gamma=mdp.gamma, epsilon=EPSILON)],
            "`gridmdp demo`": ["-m", "planners.app.cli", "demo"],
            "the README's code": ["-c", "\n".join(readme)],
        }
        runs = {name: _first_and_later(name, arguments) for name, arguments in programs.items()}
    ours, theirs = (float(runs[name][0].answer) for name in ("`solve`", "QuantEcon MPI"))
    require_agreement("QuantEcon in a new process", ours, theirs, EPSILON)
    return Table(
        "A new process",
        "Each time is that of a whole process, imports included. The first run starts with an empty Numba"
        " cache, and later runs load what it compiled and must print the same. `solve` and QuantEcon each"
        " solve the 5x5 reference grid.",
        [{"program": name, "first run": a.seconds, "later runs": b.seconds} for name, (a, b) in runs.items()],
    )


def memory(settings: Settings) -> Table:
    """The largest grid, made and solved."""
    side = scaled_side(1000, settings.scale)
    rows: list[Row] = []
    for gamma in (0.99, 0.999):
        keywords = {"size": side, "map_seed": settings.seed, "gamma": gamma}
        script = _OURS.format(env_id="GridMDP-Random-v0", keywords=keywords, epsilon=EPSILON)
        _printed(script)  # so that the compiler's memory is not counted
        peak = Bytes(_printed(_PEAK_OF_CHILD.format(script=script)))
        rows.append({"made and solved": f"random {side}x{side}, gamma {gamma}", "peak": peak})
    return Table(
        "Peak memory",
        "This is the peak resident size of the whole process, interpreter and imports included.",
        rows,
    )


def _first_and_later(name: str, arguments: list[str]) -> tuple[Timed[bytes], Timed[bytes]]:
    with TemporaryDirectory() as folder:
        variables = os.environ | {"NUMBA_CACHE_DIR": folder}

        def run() -> bytes:
            return subprocess.check_output([sys.executable, *arguments], cwd=folder, env=variables)

        first, later = timed_once(run), timed(lambda: run)
    if first.answer != later.answer:
        raise DisagreementError(f"{name} printed {first.answer!r} at first, and then {later.answer!r}")
    return first, later


def _printed(script: str) -> float:
    """The number that `script` prints in a new interpreter."""
    return float(subprocess.check_output([sys.executable, "-c", script]))
