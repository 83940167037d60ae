"""`gridmdp demo`."""

import os
import tempfile
from pathlib import Path

import numpy as np
from rich.columns import Columns
from rich.console import Console
from rich.text import Text

from planners.app.cli import output
from planners.app.cli.messages import one_line
from planners.app.cli.options import Request
from planners.app.cli.problems import Loaded, load
from planners.app.cli.progress import working
from planners.pictures.episodes import save_gif
from planners.pictures.routes import as_text
from planners.scoring import score
from planners.scoring.optimum import optimum
from planners.solvers.solve import solve

_PROBLEMS = ("GridMDP-v0", "GridMDP-Random-v0", "GridMDP-Hills-v0", "GridMDP-Obstacles-v0")
_NEXT = """\
  gridmdp list                    the whole suite
  gridmdp train GridMDP-v0        the learners, with their exact regret
  gridmdp play GridMDP-v0         try to beat the optimum with the arrow keys
  gridmdp explore                 value and policy iteration, step by step"""


def run(out: Path | None) -> None:
    """Print the tour, and save its GIF to `out`, or here, or else in a temporary folder."""
    out = out or Path("." if os.access(".", os.W_OK) else tempfile.mkdtemp(), "gridmdp-demo.gif")
    output.check_outputs([out], (".gif",))
    problems = [load(Request(name, {})) for name in _PROBLEMS]
    _solve(problems)
    _draw(problems[0])
    _score(problems[0])

    output.print_heading("\n4. Watch an optimal episode\n")
    with working("Drawing"):
        save_gif(problems[0].adapter, None, out, layers=("values", "policy"))
    print(f"Saved {one_line(str(out.expanduser().resolve()))}")
    output.print_heading("\nWhat next\n")
    print(_NEXT)


def _solve(problems: list[Loaded]) -> None:
    output.print_heading("1. Solve four gridworlds exactly\n")
    with working("Solving"):
        solutions = [solve(problem.mdp) for problem in problems]
    columns = {"problem": "<", "size": ">", "gamma": ">g", "V*(start)": ">.7f", "proven error": ">.1e"}
    rows = [
        (problem.name, problem.size, problem.mdp.gamma, best.start_value, best.error_bound)
        for problem, best in zip(problems, solutions, strict=True)
    ]
    output.print_table(columns, rows)


def _draw(problem: Loaded) -> None:
    output.print_heading(f"\n2. Look at the optimum of {problem.name}\n")
    best = optimum(problem.mdp)
    blocks = [
        f"Map\n{as_text(problem.adapter)}",
        *as_text(problem.adapter, values=best.values, policy=best).split("\n\n"),
    ]
    Console().print(Columns(map(Text, blocks), padding=(1, 6)))
    print("\nS is the start, # a wall. G pays +1 and P pays -1. One move in five slips.")


def _score(problem: Loaded) -> None:
    output.print_heading("\n3. Score a good and a bad policy, exactly and with no rollouts\n")
    agents = {"optimal": optimum(problem.mdp).policy, "always up": np.zeros(problem.mdp.n_states, int)}
    with working("Scoring"):
        scores = {name: score(problem.adapter, agent) for name, agent in agents.items()}
    chances = dict.fromkeys(("goal", "pit", "timeout"), ">.1%")
    rows = [(name, s.value, s.regret, s.success, s.failure, s.timeout) for name, s in scores.items()]
    output.print_table({"policy": "<", "value": ">.6f", "regret": ">.6f", **chances}, rows)
    bad = scores["always up"]
    print(f"\nValue and regret are discounted; the chances are within {bad.horizon} steps.")
    print("The costliest mistakes of 'always up', with their shares of its regret:")
    for mistake in bad.mistakes[:3]:
        print(f"  {mistake.regret:.4f}  {mistake.description}")
