import csv
import json
import os
from pathlib import Path

import pytest

from planners.app.cli import main
from planners.scoring import optimum

CORRIDOR = ["score", "corridor.grid", "--slip", "0", "--step-reward", "0", "--gamma", "0.5"]


@pytest.fixture(autouse=True)
def submissions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"corridor.grid": "S..G", "ann.txt": "EEET", "bob.txt": "> ? > exit", "cy.txt": "> < > exit"}
    for name, text in files.items():
        Path(name).write_text(text)


def grades():
    with Path("grades.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_bad_file_does_not_stop_the_rest(capsys, monkeypatch):
    solved, solve = [], optimum.solve
    monkeypatch.setattr(optimum, "solve", lambda mdp: solved.append(mdp) or solve(mdp))
    Path("~$folder.txt").mkdir()
    files = ["ann.txt", "bob.txt", "absent.txt", "~$folder.txt", "cy.txt"]
    assert main([*CORRIDOR, *files, "--out", "grades.csv"]) == 1
    ann, bob, absent, folder, cy = rows = grades()
    assert [row["file"] for row in rows] == files and len(solved) == 1
    assert (float(ann["regret"]), float(ann["success"]), ann["error"]) == (0, 1, "")
    assert float(cy["regret"]) == pytest.approx(0.5**2) and "(0, 1)" in cy["costliest_mistake"]
    assert bob["error"].startswith("line 1, column 2") and bob["regret"] == ""
    assert absent["error"].startswith("No such file") and folder["error"]
    printed = capsys.readouterr()
    assert all(file in printed.out for file in files) and "3 of 5 files" in printed.err


def test_one_file_keeps_its_report(capsys):
    assert main([*CORRIDOR, "cy.txt", "--out", "grades.csv"]) == 0
    assert "Regret 0.25" in capsys.readouterr().out and len(grades()) == 1


def test_a_pattern_gives_a_line_of_json_for_each_file(capsys):
    assert main([*CORRIDOR, "*.txt", "--json"]) == 1
    ann, bob, cy = map(json.loads, capsys.readouterr().out.splitlines())
    assert (ann["file"], ann["error"], ann["regret"]) == ("ann.txt", None, 0)
    assert set(bob) == {"file", "error"} and cy["success"] == 0


def test_names_stay_text(capsys):
    names = ["=1+1.txt", " @a.txt", "-2.txt", "a;=1.txt", "two\nlines\x1b[2J.txt", "[bold]é.txt"]
    assert main([*CORRIDOR, "--out", "grades.csv", "--", *names]) == 1
    expected = ["'=1+1.txt", "' @a.txt", "'-2.txt", "a;'=1.txt", r"two\nlines\x1b[2J.txt", "[bold]é.txt"]
    assert [row["file"] for row in grades()] == expected
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize("out", ["dee.csv", "./dee.csv", "link.csv"])
def test_an_input_is_never_overwritten(capsys, out):
    Path("dee.csv").write_text(">>>G")
    os.link("dee.csv", "link.csv")
    assert main([*CORRIDOR, "ann.txt", "*e.csv", "--out", out]) == 1
    assert "is an input" in capsys.readouterr().err and Path(out).read_text() == ">>>G"
