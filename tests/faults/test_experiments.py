"""An experiment gives the results of the code and settings as they are now, from independent draws."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import joblib
import numpy as np
import pytest

import planners

CONFIG = """
import argparse, threading
ACTION = 0
class Defaults:
    action = 0
args = argparse.Namespace(action=0, lock=threading.Lock())
UNSET = object()
def later():
    return 0
def unset(value=UNSET):
    return value is UNSET
"""
CHANGING = """
import argparse, importlib, pathlib, joblib, planners
import config, lazy

args = argparse.Namespace(action=0, log=open("log.txt", "w"))

def mine(env, seed):
    import lazy
    assert config.unset()
    print("seed", seed, file=args.log, flush=True)
    first_row = [config.ACTION, config.Defaults.action, config.args.action, args.action, 0]
    yield first_row + [lazy.ACTION, 0, config.later()] + [0] * 17

def show():
    with joblib.parallel_config(n_jobs=2):
        results = planners.experiment("GridMDP-v0", mine, steps=1, seeds=2, folder="runs", progress=False)
    chosen = results.policies("mine").argmax(axis=2)[:, [0, 1, 2, 3, 5, 7]]
    print(*{"".join(map(str, actions)) for actions in chosen})

show()
source = pathlib.Path("config.py")
source.write_text(source.read_text().replace("return 0", "return 1 + 2"))
importlib.reload(config)
config.ACTION, config.Defaults.action, config.args.action, args.action, lazy.ACTION = 1, 2, 3, 1, 2
show()
"""


def start(script, folder):
    (folder / "script.py").write_text(script)
    variables = os.environ | {"PYTHONPATH": str(Path(planners.__file__).parents[1]), "TMPDIR": str(folder)}
    return subprocess.Popen(
        [sys.executable, "script.py"], cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.slow
def test_workers_see_changed_settings(tmp_path):
    (tmp_path / "config.py").write_text(CONFIG)
    (tmp_path / "lazy.py").write_text("ACTION = 0")
    assert start(CHANGING, tmp_path).communicate()[0].split() == ["000000", "123123"]
    assert sorted((tmp_path / "log.txt").read_text().splitlines()) == ["seed 0"] * 2 + ["seed 1"] * 2


def test_a_folder_does_not_hand_back_the_runs_of_other_settings(tmp_path, monkeypatch):
    def mine(env, seed):
        yield np.full(25, int(os.environ["ACTION"]))

    for action in 0, 2:
        monkeypatch.setenv("ACTION", str(action))
        with joblib.parallel_config(n_jobs=1):
            results = planners.experiment(
                "GridMDP-v0", mine, steps=1, seeds=1, folder=tmp_path, progress=False
            )
        assert results.policies("mine")[0, 20, action] == 1
    assert len(list(tmp_path.glob("*.npz"))) == 2


@pytest.mark.parametrize(
    "learner", ["q_learning", "sarsa", "expected_sarsa", "double_q", "dyna_q", "actor_critic"]
)
@pytest.mark.parametrize("huge", [{"pit_reward": -1e9}, {"pit_reward": -1e9, "goal_reward": 1e3}])
def test_one_huge_penalty_does_not_keep_a_learner_from_the_goal(learner, huge):
    env = gym.make("gridmdp_envs:GridMDP-v0", slip=0, **huge)
    assert not planners.train(env, learner, steps=100_000, seeds=3, checkpoints=1).regret.any()


ENDLESS = """
import os, time, joblib, planners
def mine(env, seed):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(100)
    yield [0] * 25
with joblib.parallel_config(n_jobs=2):
    planners.experiment("GridMDP-v0", mine, steps=1, seeds=2, progress=False)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_end_with_a_killed_experiment(tmp_path):
    def is_running(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    with start(ENDLESS, tmp_path) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()
    deadline = time.monotonic() + 10
    while (left := list(filter(is_running, workers))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    assert not left


@pytest.mark.parametrize("reseeds", [False, True])
@pytest.mark.parametrize("members", [None, 1])
def test_a_learner_shares_no_draws_with_a_toy_text_environment(members, reseeds):
    seen = []

    def mine(env, seed):
        yield np.zeros(16, int)
        if reseeds:
            env.reset(seed=seed)
            env.action_space.seed(seed)
        else:
            env.reset()
        lake = env.unwrapped.envs[0] if members else env
        for generator in np.random.default_rng(seed), lake.np_random, env.action_space.np_random:
            seen.append(set(generator.random(50)))

    env = gym.make_vec("FrozenLake-v1", members, "sync") if members else gym.make("FrozenLake-v1")
    with joblib.parallel_config(n_jobs=1):
        for _ in range(2):
            planners.experiment(env, mine, steps=1, seeds=2, gamma=0.9, progress=False)
    assert len(set.union(*seen[:6])) == 300
    assert seen[:6] == seen[6:]
