import csv
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pygame
import pytest
from PIL import Image

import planners
from gridmdp_envs import SUITE
from planners.app.cli import comparing, main, progress
from planners.app.cli.options import KEYWORDS
from planners.files import load_solution
from planners.learners.settings import LEARNERS
from planners.solvers.catalogue import PLANNERS

REFERENCE = 0.2932992
UNIT_COST = "--slip 0 --step-reward -1 --goal-reward -1 --gamma 1"
MODULE = [sys.executable, "-m", "planners.app.cli"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(progress, "_FIRST_LINE_SECONDS", 1e4)


@pytest.fixture
def gridmdp(capsys):
    def run(line):
        status = main(shlex.split(line))
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out, parse_constant=pytest.fail) if "--json" in line else printed.out

    return run


def test_help_loads_no_numerics():
    result = subprocess.run(
        [sys.executable, "-Ximporttime", *MODULE[1:], "solve", "--help"], capture_output=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert result.returncode == 0 and b"PROBLEM" in result.stdout
    assert "typer" in imported and not imported & {"numpy", "gymnasium", "numba"}


def test_help_names_every_planner_and_learner(gridmdp):
    assert all(name in gridmdp("solve --help") and callable(getattr(planners, name)) for name in PLANNERS)
    assert all(name in gridmdp("train --help") for name in LEARNERS)


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*MODULE, "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.returncode != 0 and result.stderr == b""


def test_ctrl_c_is_quiet(capsys, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(planners, "solve", interrupted)
    assert main(["solve", "GridMDP-v0"]) == 130
    assert capsys.readouterr() == ("", "")


def test_long_work_is_reported_on_stderr(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_LINE_SECONDS", 0)
    with progress.working("Thinking"):
        for _ in range(1000):
            if (printed := capsys.readouterr()).err:
                break
            time.sleep(0.01)
    assert printed.err.startswith("Thinking") and not printed.out


def test_list_shows_the_suite(gridmdp):
    listing = gridmdp("list")
    assert all(name in listing and entry.probes in listing for name, entry in SUITE.items())
    assert "4x12" in next(line for line in listing.splitlines() if "Cliff" in line)


def test_the_suites_keywords_have_options():
    keywords = {keyword for entry in SUITE.values() for keyword in entry.keywords}
    special = {
        "layout",
        "layout_file",
        "tiles",
        "mdp",
        "octile",
        "observation",
        "view",
        "render_mode",
        "reward",
    }
    assert keywords - special <= set(KEYWORDS)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        ("GridMDP-v0", REFERENCE),
        ("gridmdp-v0 --slip 0.5", 0.136258161),
        ("GridMDP-v0 --step-reward -0.1 --method policy-iteration", -0.303425714),
        ("obstacles --method lp", 63.222472),
        ("GridMDP-Windy-v0 --moves 8", -7),
        ("Taxi-v4 --gamma 1", 7.93),
        ("FrozenLake-v1 --gamma 0.99 --set map_name=8x8", 0.4146403618),
        ("FrozenLake-v1 --gamma 0.9 --set is_slippery=false", 0.9**5),
        (f"random --size 3x7 --wall-density 0 --pit-density 0 --map-seed 4 {UNIT_COST}", -8),
        (f"open.txt --start 0,0 --start '(1, 0)' --goal 1,3 {UNIT_COST}", -3.5),
        (f"mud.txt --tile '~:reward=-5,ends=false' {UNIT_COST}", -6),
        ("hills --heights h.csv --start 0,0 --goal 0,2 --cost-weight 1 --slip 0 --gamma 1", 1 - 0.6),
    ],
)
def test_solve_finds_known_values(gridmdp, problem, value):
    Path("open.txt").write_text("....\n....\n")
    Path("mud.txt").write_text("S~G\n")
    Path("h.csv").write_text("0;0,5;0\n")
    assert gridmdp(f"solve {problem} --json")["start_value"] == pytest.approx(value, abs=1e-6)


def test_a_method_takes_its_settings(gridmdp):
    result = gridmdp("solve GridMDP-v0 --method mpi --setting k=5 --epsilon 1e-4 --json")
    assert (result["iterations"], result["backups"]) == (6, 980)
    assert set(planners.Solution.__dataclass_fields__) <= set(result)


def test_infinite_values_are_valid_json(gridmdp):
    Path("shut.txt").write_text("S#G")
    assert gridmdp(f"solve shut.txt {UNIT_COST} --json")["values"] == ["-Infinity", 0, 0]
    Path("up.json").write_text("[0, 0, 0]")
    assert gridmdp(f"score shut.txt up.json {UNIT_COST} --json")["value"] == "-Infinity"


@pytest.mark.parametrize("problem", ["GridMDP-v0", "cliff", "Taxi-v4 --gamma 0.99"])
def test_what_solve_saves_is_scored_as_optimal(gridmdp, problem):
    gridmdp(f"solve {problem} --out best.npz --out best.csv --out best.json")
    for file in ("best.npz", "best.csv", "best.json"):
        for option in ("", "--q"):
            assert gridmdp(f"score {problem} {file} {option} --json")["regret"] == pytest.approx(0, abs=1e-6)


def test_solve_prints_and_saves(gridmdp):
    printed = gridmdp("solve GridMDP-v0 --out best.npz --out best.csv --out best.png")
    assert "0.293299" in printed and "↑ ↓ ↓ # ↑" in printed and "Saved" not in printed
    assert load_solution("best.npz").start_value == pytest.approx(REFERENCE)
    start = list(csv.DictReader(Path("best.csv").read_text().splitlines()))[20]
    assert (start["row"], start["column"], start["action"]) == ("4", "0", "0")
    assert float(start["q_up"]) == pytest.approx(REFERENCE)
    with Image.open("best.png") as picture:
        assert picture.format == "PNG"


def test_a_large_map_does_not_flood_the_terminal(gridmdp):
    printed = gridmdp("solve random --size 60 --gamma 0.5")
    assert len(printed.splitlines()) < 10 and "--out" in printed


def test_score_matches_the_known_figures(gridmdp):
    np.save("up.npy", np.zeros(25, int))
    result = gridmdp("score GridMDP-v0 up.npy --json")
    figures = [result[name] for name in ("value", "success", "expected_length")]
    assert figures == pytest.approx([0.010684, 0.603836583, 70.226830], abs=1e-6)
    assert "Regret 0.2826" in gridmdp("score GridMDP-v0 up.npy")


def test_a_map_files_time_limit_lets_the_best_route_finish(gridmdp):
    turns = ("#" * 29 + ".", "." + "#" * 29)
    rows = [turns[row // 2 % 2] if row % 2 else "." * 30 for row in range(41)]
    Path("snake.txt").write_text("\n".join(rows))
    problem = "snake.txt --start 0,0 --goal 40,29 --gamma 0.999"
    gridmdp(f"solve {problem} --out best.npz")
    assert gridmdp(f"score {problem} best.npz --json")["success"] > 0.999
    assert "larger --max-episode-steps" in gridmdp(f"score {problem} best.npz --max-episode-steps 50")


def test_compare_counts_and_agrees(gridmdp):
    trials = {t["method"]: t for t in gridmdp("compare GridMDP-v0 --epsilon 1e-4 --json")["planners"]}
    assert [trial["start_value"] for trial in trials.values()] == pytest.approx([REFERENCE] * 7, abs=5e-5)
    assert (trials["value_iteration"]["iterations"], trials["value_iteration"]["backups"]) == (24, 1920)
    assert trials["policy_iteration"]["iterations"] == 4


@pytest.mark.slow
def test_compare_goes_on_after_a_planner_that_is_too_slow(gridmdp):
    Path("room.txt").write_text("\n".join(["." * 40] * 40))
    endless = "room.txt --start 0,0 --step-reward 1 --gamma 0.999999 --epsilon 1"
    printed = gridmdp(f"compare {endless} --method vi,solve --timeout 1")
    assert "value_iteration: stopped after 1 s" in printed
    assert next(line for line in printed.splitlines() if line.startswith("solve")).split()[-1] == "1000000"


def test_compare_reports_a_planner_that_fails(capsys):
    assert main(shlex.split("compare GridMDP-v0 --method pi --epsilon 1e-300")) == 1
    assert "policy_iteration: float64" in capsys.readouterr().out


def test_the_stopwatch_leaves_out_compilation(monkeypatch):
    class Messages(list):
        send = list.append

    stopwatch = comparing._Stopwatch(Messages())
    monkeypatch.setattr(time, "perf_counter", iter([0, 1, 101, 103]).__next__)
    stopwatch.restart()
    for event in (stopwatch.on_start, stopwatch.on_start, stopwatch.on_end, stopwatch.on_end):
        event(None)
    assert stopwatch.read() == 3


def test_train_prints_saves_and_plots(gridmdp):
    Path("short.txt").write_text("S.G")
    printed = gridmdp("train short.txt --learner q-learning --steps 3000 --seeds 2 --out r.csv --out r.svg")
    [curves] = planners.Results.load("r.csv").values()
    assert curves.regret.shape == (2, 100) and curves.regret[:, -1].max() < 1e-6
    assert "q_learning" in printed and "exact regret" in Path("r.svg").read_text()


def test_train_by_episodes_adds_the_planners_only_where_they_are_quick(gridmdp):
    printed = gridmdp(
        "train GridMDP-DeepSea-v0 --episodes 20 --seeds 1 --measure returns --out r.svg --out r.csv"
    )
    assert all(name in printed for name in LEARNERS) and "return of the episode" in Path("r.svg").read_text()
    assert planners.Results.load("r.csv").policies("psrl").shape[:2] == (1, 10)
    assert "psrl" not in gridmdp("train GridMDP-Maze-v0 --gamma 1 --steps 1 --seeds 1")
    assert "psrl" not in gridmdp("train GridMDP-RiverSwim-v0 --steps 1 --seeds 1 --setting step_size=0.1")


def test_watch_as_text_and_as_gif(gridmdp):
    Path("short.txt").write_text("S..G")
    assert "→ → → @" in gridmdp("watch short.txt --slip 0 --terminal")
    Path("left.csv").write_text("<<<G")
    gridmdp("watch short.txt --slip 0 --policy left.csv --max-episode-steps 5 --layer policy --out e.gif")
    with Image.open("e.gif") as gif:
        assert gif.n_frames == 6


def test_play_reports_the_regret_of_the_keys(gridmdp):
    Path("short.txt").write_text("SG")
    pygame.display.init()
    pygame.event.clear()
    for key in (pygame.K_LEFT, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_ESCAPE):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))
    assert gridmdp(f"play short.txt {UNIT_COST}") == "Regret of the last episode: 2\n"


def test_demo(gridmdp):
    printed = gridmdp("demo")
    assert all(text in printed for text in ("0.2932992", "63.222472", "→ → → → G", "87.7%", "60.4%"))
    assert str(Path("gridmdp-demo.gif").resolve()) in printed
    with Image.open("gridmdp-demo.gif") as gif:
        assert gif.n_frames >= 9


def test_a_file_name_stays_text(gridmdp):
    Path("[bold]\x1b[2J.txt").write_text("SG")
    assert gridmdp("solve '[bold]\x1b[2J.txt'").startswith(r"[bold]\x1b[2J.txt:")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solv", "No such command"),
        ("solve", "PROBLEM"),
        ("solve GridMDP-v0 --gama 1", "--gama"),
        ("solve GridMDP-v0 --gamma high", "--gamma"),
        ("solve GridMDP-v0 --slip 1.5", "slip must be from 0 to 1"),
        ("solve Taxi-v3", "did you mean Taxi-v4?"),
        ("solve 'no\x1b[2J\nfile'", r"no\x1b[2J\nfile"),
        ("solve Taxi-v4", "--gamma"),
        ("solve CartPole-v1", "continuous random number"),
        ("solve GridMDP-Tabular-v0", "built in Python"),
        ("solve GridMDP-v0 --size 9", "no use for --size"),
        ("solve GridMDP-v0 --set observation=image", "no use for --set observation"),
        ("solve GridMDP-v0 --slip 0 --set slip=1", "clashes"),
        ("solve GridMDP-v0 --tile '~:reward=1'", "no cell marked '~'"),
        ("solve FrozenLake-v1 --gamma 0.9 --slip 0", "no use for --slip"),
        ("solve FrozenLake-v1 --gamma 0.9 --set is_slippery=no", "true or false"),
        ("solve FrozenLake-v1 --gamma 0.9 --set map_name=9x9", "9x9"),
        ("solve map.csv --start 0,0 --pit-reward -5", "no use for --pit-reward"),
        ("solve map.csv", "--start"),
        ("solve map.csv --start 0,0 --out map.csv", "an input"),
        ("solve random --size 1000000", "limit of 10 million"),
        ("solve random --size 1000000 --out no/folder.npz", "no folder"),
        ("solve GridMDP-v0 --out best.xlsx", ".npz or .csv"),
        ("solve GridMDP-v0 --method magic", "value_iteration"),
        ("solve GridMDP-v0 --setting k=3", "no setting 'k'"),
        ("solve GridMDP-v0 --method vi --setting max_iterations=2", "no convergence"),
        ("solve GridMDP-v0 --max-episode-steps 0", "at least 1"),
        ("solve GridMDP-v0 --method solve_average --epsilon 1", "no use for --epsilon"),
        ("solve GridMDP-v0 --method bi --setting horizon=0", "nothing to plan"),
        ("compare GridMDP-v0 --method solve_average", "not 'solve_average'"),
        ("compare GridMDP-v0 --timeout nan", "--timeout"),
        ("score GridMDP-v0 absent.npy", "absent.npy: No such file"),
        ("score GridMDP-v0 q.npy", "pass --q"),
        ("train GridMDP-v0 --learner ppo", "q_learning"),
        ("watch GridMDP-v0 --q", "--policy"),
        ("watch GridMDP-v0 --layer heat", "values, policy"),
        ("watch random --size 200 --terminal", "--out"),
        ("explore Taxi-v4 --gamma 0.9", "needs a map"),
    ],
)
def test_a_mistake_is_one_line_on_stderr(capsys, line, message):
    Path("map.csv").write_text(".,G")
    np.save("q.npy", np.ones((25, 4)))
    status = main(shlex.split(line))
    out, err = capsys.readouterr()
    assert status != 0 and not out
    assert message in err and err.endswith("\n") and err[:-1].isprintable()


def test_backward_induction_plans_for_the_horizon_or_the_time_limit(gridmdp, capsys):
    Path("row.txt").write_text("S..G")
    solve = "solve row.txt --slip 0 --method backward_induction"
    assert gridmdp(f"{solve} --max-episode-steps 2 --json")["start_value"] == 0
    printed = gridmdp(f"{solve} --setting horizon=3 --out plan.npz --out plan.csv --out plan.png")
    assert "Start value 0.81 within 3 steps" in printed and "First actions\n→ → → G" in printed
    assert load_solution("plan.npz").policy.shape == (3, 4)
    for name in ("plan.npz", "plan.csv"):  # neither may pass for a stationary policy
        assert main(["score", "row.txt", name]) == 1
    assert "changes with time" in capsys.readouterr().err


def test_solve_average_finds_the_reward_that_repeats(gridmdp):
    printed = gridmdp("solve obstacles --method solve_average --out gain.npz --out gain.csv --out gain.png")
    assert "Start gain 20 a step" in printed
    assert load_solution("gain.npz").gain == pytest.approx(20)
    assert gridmdp("score obstacles gain.csv --json")["expected_return"] > 20 * 90


def test_a_start_value_below_its_bound_is_called_out(gridmdp):
    Path("far.txt").write_text("S" + "." * 500 + "G")
    assert "cannot be told from 0" in gridmdp("solve far.txt")
    assert "cannot be told from 0" not in gridmdp("solve GridMDP-v0")


def test_taxis_own_pictures_are_quiet_with_no_display():
    unset = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
    bare = {name: value for name, value in os.environ.items() if name not in unset}
    np.save("south.npy", np.zeros(500, int))
    line = "watch Taxi-v4 --gamma 0.9 --policy south.npy --max-episode-steps 1 --out taxi.gif"
    result = subprocess.run([*MODULE, *line.split()], env=bare, capture_output=True, text=True)
    assert [line for line in result.stderr.splitlines() if "Preparing" not in line] == ["Saved taxi.gif"]
