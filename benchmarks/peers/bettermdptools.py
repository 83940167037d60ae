"""bettermdptools. It needs NumPy 1, so it runs in a virtual environment of its own, made on first use."""

import json
import os
import subprocess
import venv
from pathlib import Path

import numpy as np

from benchmarks.tables import Seconds
from benchmarks.timing import Timed
from gridmdp_envs.model.arrays import Floats

VERSION = "0.9.0"
_ENVIRONMENT = Path(__file__).parents[2] / ".venv-bettermdptools"
EPISODES = 3000

_SCRIPT = """
import json, sys, time
import gymnasium as gym
import numpy as np
from bettermdptools.algorithms.rl import RL

env_id, gamma, episodes, seed = json.loads(sys.argv[1])
learner, steps = RL(gym.make(env_id)), []
learner.q_learning(n_episodes=20)
learner.callbacks.on_env_step = steps.append  # in place of a hook that does nothing
np.random.seed(seed)
start = time.perf_counter()
q = learner.q_learning(gamma=gamma, n_episodes=episodes, seed=seed)[0]
print(json.dumps([time.perf_counter() - start, len(steps), q.tolist()]))
"""


def q_learning(env_id: str, gamma: float, seed: int) -> Timed[tuple[int, Floats]]:
    """Its Q-learning: the steps that its episodes took, and the Q-table that it ends with."""
    command = [_interpreter(), "-I", "-c", _SCRIPT, json.dumps([env_id, gamma, EPISODES, seed])]
    seconds, steps, q = json.loads(subprocess.check_output(command, env=os.environ | {"TQDM_DISABLE": "1"}))
    return Timed(Seconds(seconds), (steps, np.array(q)))


def _interpreter() -> str:
    python, installed = str(_ENVIRONMENT / "bin" / "python"), _ENVIRONMENT / f"has-{VERSION}"
    if not installed.exists():
        venv.create(_ENVIRONMENT, with_pip=True)
        subprocess.check_output([python, "-m", "pip", "install", "--quiet", f"bettermdptools=={VERSION}"])
        installed.touch()
    return python
