"""`gridmdp score`."""

import csv
import glob
import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from gridmdp_envs.files import replacing
from planners.app.cli import output
from planners.app.cli.messages import describe, one_line
from planners.app.cli.options import Request
from planners.app.cli.problems import Loaded, load
from planners.app.cli.progress import working
from planners.files import load_policy
from planners.scoring import Score, score
from planners.scoring.optimum import optimum

_FORMULA = re.compile(r'(?:^|(?<=;))(?=[ "]*[-+=@])')  # some spreadsheets split cells at semicolons
_SHOWN = {"regret": ">.6g", "normalized": ">.6g", "expected_return": ">.6g", "success": ">.2%"}
_SAVED = (
    *("regret", "value", "optimal_value", "error_bound", "normalized", "expected_return", "best_return"),
    *("success", "failure", "timeout", "expected_length"),
)


class _Grade(NamedTuple):
    """A file's score, or else why it has none."""

    file: str
    score: Score | None
    error: str | None = None


def run(request: Request, names: list[str], q: bool, as_json: bool, out: Path | None) -> None:
    """Score the policy in each file. One that fails does not stop the rest, but the command then fails."""
    files = [file for name in names for file in _matches(name)]
    output.check_outputs([out] if out else [], (".csv",), [*request.files, *files])
    problem = load(request)
    with working("Scoring") as activity, warnings.catch_warnings():
        if not as_json:
            warnings.simplefilter("ignore", UserWarning)  # the report has it
        optimum(problem.mdp)  # so that a fault of the problem is not laid on every file
        grades = []
        for file in files:
            activity.detail = one_line(file)
            grades.append(_grade(problem, file, q))
    if out is not None:
        _save(grades, out)
    failed = [grade for grade in grades if grade.score is None]
    if len(grades) == 1 and failed:
        raise ValueError(f"{failed[0].file}: {failed[0].error}")
    if as_json:
        for file, result, error in grades:
            source = {"file": file, "error": error} if len(grades) > 1 else {}
            print(output.as_json(source | (result.to_dict() if result else {})))
    else:
        output.print_heading(problem.heading)
        _print(grades)
    if failed:
        raise ValueError(f"{len(failed):,} of {len(grades):,} files could not be scored")


def _matches(name: str) -> list[str]:
    """The files that `name` stands for, since on Windows no shell expands a pattern."""
    is_pattern = "*" in name and not os.path.lexists(name)
    return (is_pattern and sorted(glob.glob(name))) or [name]  # noqa: PTH207


def _grade(problem: Loaded, file: str, q: bool) -> _Grade:
    try:
        policy = load_policy(file, problem.adapter, q=q)
        return _Grade(file, score(problem.adapter, policy, gamma=problem.mdp.gamma))
    except (ValueError, TypeError, OSError, RuntimeError, MemoryError, ArithmeticError) as error:
        return _Grade(file, None, describe(error).removeprefix(f"{file}: ").removeprefix(f"{Path(file)}: "))


def _print(grades: list[_Grade]) -> None:
    scores = [grade.score for grade in grades if grade.score]
    if len(grades) == 1:
        print(*map(one_line, str(scores[0]).split("\n")), sep="\n")
        return
    output.print_table(
        {"file": "<", **{name.replace("_", " "): form for name, form in _SHOWN.items()}},
        ([file, *(getattr(result, name, None) for name in _SHOWN)] for file, result, _ in grades),
    )
    remarks = [
        *(f"Not scored: {file}: {error}" for file, result, error in grades if result is None),
        *(f"Warning: {result.warning}." for result in scores if result.warning),
        *(f"Note: {note}" for result in scores for note in result.notes),
    ]
    for remark in dict.fromkeys(remarks):
        print(one_line(remark))


def _save(grades: list[_Grade], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as table:
        writer = csv.writer(table)
        writer.writerow(["file", *_SAVED, "costliest_mistake", "error"])
        for file, result, error in grades:
            mistake = result.mistakes[0].description if result and result.mistakes else None
            name, *remarks = (text and _as_text(text) for text in (file, mistake, error))
            writer.writerow([name, *(getattr(result, figure, None) for figure in _SAVED), *remarks])
    output.note_saved(path)


def _as_text(text: str) -> str:
    """`text` on one line, and with an apostrophe wherever a spreadsheet might see a formula begin."""
    return _FORMULA.sub("'", one_line(text))
