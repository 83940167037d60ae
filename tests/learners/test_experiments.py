import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium as gym
import joblib
import numpy as np
import pytest
from pytest import approx

from planners import PerVisit, Results, experiment, greedy, score, train
from planners.learners import ExperimentError
from planners.learners.experiments import lineup
from tests.learners.models import python_q_learning

run = partial(experiment, steps=400, seeds=3, checkpoints=4, progress=False)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Runs stay in this process, and temporary folders in the test's own."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    with joblib.parallel_config(n_jobs=1):
        yield tmp_path / "temp"


class Spy:
    """Notes the seeds that built-in learners are run with, and raises `errors[seed]`."""

    def __init__(self, monkeypatch, errors=()):
        self.seeds, self.errors, self.real = [], dict(errors), lineup.run_baseline
        monkeypatch.setattr(lineup, "run_baseline", self)

    def __call__(self, task, baseline, seed, stop):
        if seed in self.errors:
            raise self.errors.pop(seed)
        self.seeds.append(seed)
        return self.real(task, baseline, seed, stop)


def test_every_pair_matches_train(scratch):
    lake = gym.make("FrozenLake-v1")
    results = run(
        ["GridMDP-v0", lake], ["q_learning", ("sarsa", {"explore": 0.2})], gamma={"FrozenLake-v1": 0.95}
    )
    assert results.problems == ("GridMDP-v0", "FrozenLake-v1")
    assert results.learners == ("q_learning", "sarsa(explore=0.2)")
    alone = train(lake, "sarsa", steps=400, seeds=3, checkpoints=4, gamma=0.95, explore=0.2)
    pair = "FrozenLake-v1", "sarsa(explore=0.2)"
    assert np.array_equal(results[pair].regret, alone.regret)
    assert np.array_equal(results.policies(*pair), greedy(alone.q))
    assert "explore=0.2" in results[pair].settings and "gamma=0.95" in results[pair].settings
    assert not list(scratch.iterdir())


def test_final_policies_score_as_recorded():
    grid = gym.make("GridMDP-v0")
    results = run({"model": grid.unwrapped.mdp, "env": grid}, {"mine": python_q_learning, "dyna": "dyna_q"})
    assert len(results) == 4
    for pair, curves in results.items():
        regrets = [score(grid, policy).regret for policy in results.policies(*pair)]
        assert curves.regret[:, -1] == approx(regrets, abs=1e-8)


def test_the_progress_bar_counts_runs_on_stderr(capsys):
    run("GridMDP-v0", "sarsa", progress=True)
    shown = capsys.readouterr()
    assert "3/3" in shown.err and not shown.out


@pytest.mark.parametrize(
    ("backend", "learners"),
    [
        (None, ["sarsa"]),
        (None, ["sarsa", python_q_learning]),
        ("multiprocessing", ["sarsa", python_q_learning]),  # like Ray's, it cannot stream its results
    ],
)
def test_the_backend_changes_nothing(backend, learners):
    expected = run("GridMDP-v0", learners, seeds=5)
    with joblib.parallel_config(**{"backend": backend} if backend else {}, n_jobs=2):
        assert run("GridMDP-v0", learners, seeds=5) == expected


@pytest.mark.extras
def test_a_dask_cluster_does_the_work(tmp_path):
    from dask.distributed import Client, LocalCluster

    here = os.getpid()

    def remote_only(env, seed):
        assert os.getpid() != here
        yield from python_q_learning(env, seed)

    expected = run("GridMDP-v0", {"sarsa": "sarsa", "mine": python_q_learning})
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask", n_jobs=-1),
    ):
        results = run("GridMDP-v0", {"sarsa": "sarsa", "mine": remote_only})
    for pair, curves in expected.items():
        assert np.array_equal(results[pair].regret, curves.regret)


def test_a_failure_keeps_the_other_runs_even_with_no_folder(monkeypatch):
    expected, spy = run("GridMDP-v0", "sarsa"), Spy(monkeypatch, {1: OSError("out of luck")})
    with pytest.raises(
        ExperimentError, match=r"(?s)'sarsa' on 'GridMDP-v0' with seed 1.*out of luck"
    ) as caught:
        run("GridMDP-v0", "sarsa")
    error = caught.value
    assert list(error.failures) == [("GridMDP-v0", "sarsa", 1)]
    assert error.results["GridMDP-v0", "sarsa"].seeds.tolist() == [0, 2]
    assert run("GridMDP-v0", "sarsa", folder=error.folder) == expected
    assert spy.seeds == [0, 2, 1]


def test_an_interrupt_says_how_to_resume(monkeypatch, scratch):
    spy = Spy(monkeypatch, {2: KeyboardInterrupt()})
    with pytest.raises(KeyboardInterrupt) as caught:
        run("GridMDP-v0", "sarsa")
    [folder] = scratch.iterdir()
    assert caught.value.__notes__ == [f"2 of 3 runs are kept: resume with folder={str(folder)!r} (--folder)"]
    run("GridMDP-v0", "sarsa", folder=folder)
    assert spy.seeds == [0, 1, 2]


@pytest.mark.slow
def test_a_killed_process_resumes_the_users_learner(tmp_path):
    script = """
import os, sys, joblib, planners
def mine(env, seed):
    print(seed, flush=True)
    if str(seed) == os.environ.get("DIE_AT"):
        os._exit(9)
    yield [seed] * 25
with joblib.parallel_config(n_jobs=1):
    planners.experiment("GridMDP-v0", mine, steps=10, seeds=4, folder=sys.argv[1], resume=True)
"""

    def launch(source, **variables):
        command = [sys.executable, "-c", source, str(tmp_path / "runs")]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        return done.returncode, done.stdout.split()

    assert launch(script, DIE_AT="2") == (9, ["0", "1", "2"])
    assert launch("\n\n" + script) == (0, ["2", "3"])


@pytest.mark.parametrize(
    "change",
    [
        {"steps": 401},
        {"checkpoints": 5},
        {"gamma": 0.8},
        {"learners": {"it": ("sarsa", {"explore": 0.2})}},
        {"learners": {"it": ("sarsa", {"explore": lambda done: 1 - done})}},
        {"learners": {"it": "expected_sarsa"}},
        {"problems": gym.make("GridMDP-v0", slip=0.3)},
        {"problems": gym.make("GridMDP-v0", max_episode_steps=50)},
    ],
)
def test_a_folder_neither_mixes_nor_loses_runs(tmp_path, monkeypatch, change):
    first = {"problems": "GridMDP-v0", "learners": {"it": "sarsa"}}
    before, fresh = run(**first, folder=tmp_path), run(**first | change)
    assert run(**first | change, folder=tmp_path) == fresh != before
    spy = Spy(monkeypatch)
    assert run(**first, folder=tmp_path) == before and not spy.seeds
    run(**first, folder=tmp_path, seeds=5)
    assert spy.seeds == [3, 4]


def test_a_damaged_run_is_named(tmp_path):
    run("GridMDP-v0", "sarsa", seeds=1, folder=tmp_path)
    [file] = tmp_path.glob("*.npz")
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(ValueError, match=f"{file.name}.*delete it"):
        run("GridMDP-v0", "sarsa", seeds=1, folder=tmp_path)


def idle(env, seed):
    yield np.full(25, seed % 4)


def test_a_folder_opens_with_its_policies(tmp_path):
    results = run(["GridMDP-v0", "GridMDP-Obstacles-v0"], ["sarsa", idle], seeds=12, folder=tmp_path)
    opened = Results.load(tmp_path)
    assert opened == results
    assert all(np.array_equal(opened.policies(*pair), results.policies(*pair)) for pair in results)
    with pytest.raises(ValueError, match="holds no runs"):
        Results.load(tmp_path / "temp")


def test_resuming_takes_only_the_runs_of_the_last_call(tmp_path):
    ran = []

    def call(action, dies_at=None, **keywords):
        def mine(env, seed):
            if seed == dies_at:
                raise KeyboardInterrupt
            ran.append(seed)
            yield np.full(25, action)

        ran.clear()
        return run("GridMDP-v0", mine, folder=tmp_path, **keywords).policies("mine")[:, 20].argmax(axis=1)

    call(0)
    for action, dies_at in (1, 0), (2, 2):
        with pytest.raises(KeyboardInterrupt) as caught:
            call(action, dies_at)
        assert call(action, resume=True).tolist() == [action] * 3 and ran == list(range(dies_at, 3))
    assert "resume=True" in caught.value.__notes__[0]
    kept = Results.load(tmp_path)
    assert kept.learners == ("mine", "mine #2", "mine #3")
    assert [kept.policies(name)[0, 20].argmax() for name in kept.learners] == [0, 1, 2]


def test_resuming_keeps_apart_what_can_be_seen_to_differ(tmp_path):
    def always(env, seed, action):
        yield np.full(25, action)

    for action, observation in (0, "state"), (1, "state"), (1, "coordinates"):
        env = gym.make("GridMDP-v0", observation=observation)
        run(env, {"it": partial(always, action=action)}, seeds=1, folder=tmp_path, resume=True)
    assert len(Results.load(tmp_path)) == 3


def test_a_folder_of_the_first_release_opens_whole_and_is_left_as_it_is(tmp_path, monkeypatch):
    stored = Path(__file__).parents[1] / "stored" / "version1"
    folder = shutil.copytree(stored / "runs", tmp_path / "runs")
    with pytest.warns(UserWarning, match="0.1.0"):
        opened = Results.load(folder)
    saved = [
        *Results.load(stored / "results.csv").values(),
        *Results.load(stored / "own_results.csv").values(),
    ]
    by_settings = {curves.settings: curves for curves in opened.values()}
    assert len(by_settings) == len(saved) == 5
    for curves in saved:
        for field in "seeds", "steps", "regret", "reward", "episodes":
            assert np.array_equal(getattr(by_settings[curves.settings], field), getattr(curves, field))
    always_up = opened.policies("model=548b7bb0f83cd06f", "code=fc09d390555c57a4")
    assert always_up.shape == (2, 25, 4) and (always_up[:, 20, 0] == 1).all()

    spy = Spy(monkeypatch)
    run(
        "GridMDP-v0",
        ("q_learning", {"step_size": PerVisit(5), "explore": (1, 0.1), "initial_value": 0}),
        seeds=2,
        folder=folder,
    )
    assert spy.seeds == [0, 1]  # that release's regrets are not to be trusted
    assert all(file.read_bytes() == (folder / file.name).read_bytes() for file in (stored / "runs").iterdir())


@pytest.mark.parametrize(
    ("problems", "learners", "keywords", "message"),
    [
        ("GridMDP-Nowhere-v0", "sarsa", {}, "cannot make the problem"),
        (["GridMDP-v0", gym.make("GridMDP-v0", slip=0)], "sarsa", {}, "two problems are called"),
        ([], "sarsa", {}, "no problems"),
        (3, "sarsa", {}, "problems must be"),
        ("GridMDP-v0", {1: "sarsa"}, {}, "must be a string"),
        ("GridMDP-v0", ["sarsa", 3], {}, "a learner is a name"),
        ("GridMDP-v0", ["sarsa", "salsa"], {}, "unknown learner"),
        ("GridMDP-v0", lambda env: None, {}, r"must take \(env, seed\)"),
        ("GridMDP-v0", "sarsa", {"gamma": {"Taxi": 0.9}}, "not among the problems"),
        ("GridMDP-v0", "sarsa", {"resume": True}, "needs the folder"),
        ("GridMDP-v0", "sarsa", {"folder": __file__}, "is a file"),
        ("GridMDP-v0", "sarsa", {"seeds": 10**5, "steps": 10**6, "checkpoints": 10**6}, "over the limit"),
    ],
)
def test_bad_requests_are_refused_before_any_run(monkeypatch, problems, learners, keywords, message):
    spy = Spy(monkeypatch)
    with pytest.raises((ValueError, TypeError), match=message):
        run(problems, learners, **keywords)
    assert not spy.seeds


def test_one_problem_need_not_be_named():
    budget = {"steps": 10, "seeds": 1, "progress": False}
    results = experiment("GridMDP-v0", "sarsa", **budget)
    assert results["sarsa"] is results["GridMDP-v0", "sarsa"]
    assert results.policies("sarsa") is results.policies("GridMDP-v0", "sarsa")
    with pytest.raises(KeyError, match="pairs are"):
        experiment(["GridMDP-v0", "GridMDP-Cliff-v0"], "sarsa", **budget)["sarsa"]
