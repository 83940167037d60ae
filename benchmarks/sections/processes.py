"""What only a new process shows: start-up, the very first run, and peak memory."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import gymnasium as gym
import numpy as np

from benchmarks.models.builder import scaled_side
from benchmarks.tables import Bytes, Row, Seconds, Table, compared, limited
from benchmarks.timing import EPSILON, Settings, require_agreement, timed
from gridmdp_envs import MDP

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
    """From a new interpreter to the reference grid's solution."""
    mdp = MDP.from_env(gym.make("GridMDP-v0"))
    P, R = mdp.to_arrays()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        np.savez(path, P=P, R=R, initial=mdp.initial)
        our_script = _OURS.format(env_id="GridMDP-v0", keywords={}, epsilon=EPSILON)
        their_script = _QUANTECON.format(path=str(path), gamma=mdp.gamma, epsilon=EPSILON)
        our_first, their_first = (_first_run(script, folder) for script in (our_script, their_script))
        ours = timed(lambda: partial(_printed, our_script, NUMBA_CACHE_DIR=folder))
        theirs = timed(lambda: partial(_printed, their_script, NUMBA_CACHE_DIR=folder))
    require_agreement("QuantEcon in a new process", ours.answer, theirs.answer, EPSILON)
    rows: list[Row] = [
        {"run": "import to first solution"} | compared(ours.seconds, {"QuantEcon": theirs.seconds}, 1),
        {
            "run": "the very first, which compiles",
            "QuantEcon": their_first,
            **limited(our_first, Seconds(15)),
        },
    ]
    return Table("A new process", "Whole processes, solving the 5x5 reference grid.", rows)


def memory(settings: Settings) -> Table:
    """The largest grid, made and solved."""
    side = scaled_side(1000, settings.scale)
    rows = []
    for gamma in (0.99, 0.999):
        keywords = {"size": side, "map_seed": settings.seed, "gamma": gamma}
        script = _OURS.format(env_id="GridMDP-Random-v0", keywords=keywords, epsilon=EPSILON)
        _printed(script)  # so that the compiler's memory is not counted
        peak = Bytes(_printed(_PEAK_OF_CHILD.format(script=script)))
        rows.append({"made and solved": f"random {side}x{side}, gamma {gamma}"} | limited(peak, Bytes(1e9)))
    return Table(
        "Peak memory", "Peak resident size of the whole process, interpreter and imports included.", rows
    )


def _first_run(script: str, cache_folder: str) -> Seconds:
    start = perf_counter()
    _printed(script, NUMBA_CACHE_DIR=cache_folder)
    return Seconds(perf_counter() - start)


def _printed(script: str, **variables: str) -> float:
    """The number that `script` prints in a new interpreter."""
    return float(subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables))
