"""`gridmdp solve`."""

import inspect
import signal
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from gridmdp_envs.rendering import Layers
from gridmdp_envs.rendering.text import layer_sections
from planners.app.cli import output
from planners.app.cli.methods import planner
from planners.app.cli.options import Request
from planners.app.cli.problems import Loaded, load
from planners.app.cli.progress import on_interrupt, working
from planners.app.files.arrays import FORMAT_VERSION
from planners.app.files.solutions import save_solution, save_solution_table
from planners.solvers.problem import check_epsilon
from planners.solvers.results import Solution

_STATES_LISTED = 10
_SEE_ALL = "--out F.csv saves them all."


def run(
    request: Request,
    method: str,
    epsilon: float | None,
    settings: dict[str, object],
    as_json: bool,
    outs: list[Path],
) -> None:
    """Solve, save to each of `outs`, and print."""
    solver = planner(method)
    parameters = inspect.signature(solver).parameters
    own = [name for name in parameters if name not in ("problem", "epsilon", "gamma", "callback")]
    if unused := [name for name in settings if name not in own]:
        raise ValueError(f"{solver.__name__} has no setting {unused[0]!r}; it has {', '.join(own) or 'none'}")
    check_epsilon(epsilon)
    output.check_outputs(outs, (".npz", ".csv", ".json", *output.PICTURES), request.files)
    problem = load(request)
    # HiGHS never returns to Python, where Ctrl-C would be heard.
    stoppable = on_interrupt(signal.SIG_DFL) if solver.__name__ == "linear_program" else nullcontext()
    with working(f"Solving {problem.name}") as activity, stoppable:
        progress = {"callback": activity.follow} if "max_iterations" in parameters else {}
        solution = solver(problem.mdp, epsilon, **settings, **progress)
    for path in outs:
        with working(f"Writing {path}"):
            _save(problem, solver.__name__, solution, path)
        output.note_saved(path)
    if as_json:
        print(_json(problem, solver.__name__, solution))
        return
    output.print_heading(problem.heading)
    print(f"Start value {solution.start_value:.9g}, proven error bound {solution.error_bound:.1e}")
    print(f"{solver.__name__}: {solution.iterations:,} iterations, {solution.backups:,} backups\n")
    if problem.board is None:
        _print_states(problem, solution)
    else:
        print("\n\n".join(_maps(problem, solution)))


def _maps(problem: Loaded, solution: Solution) -> Iterator[str]:
    """The values and the policy, each if it fits on a screen."""
    assert problem.board is not None
    rows, columns = problem.board.looks.shape
    fitting = []
    if rows <= output.MOST_ROWS and columns <= output.width():
        layers = Layers.on(problem.board, values=solution.values, policy=solution.policy)
        sections = layer_sections(problem.board, layers)
        fitting = [text for text in sections if max(map(len, text.splitlines())) <= output.width()]
    yield from fitting
    if len(fitting) < 2:
        yield f"The values {'' if fitting else 'and the policy '}do not fit here: {_SEE_ALL}"


def _print_states(problem: Loaded, solution: Solution) -> None:
    mdp, starts = problem.mdp, np.flatnonzero(problem.mdp.initial).tolist()
    rows = [
        (str(state), mdp.state_name(state), f"{solution.values[state]:.6g}", mdp.action_name(solution(state)))
        for state in starts[:_STATES_LISTED]
    ]
    output.print_table({"state": ">", "start": "<", "value": ">", "action": "<"}, rows)
    print(f"\nThese are {len(rows)} of {mdp.n_states:,} states: {_SEE_ALL}")


def _json(problem: Loaded, method: str, solution: Solution) -> str:
    about = {
        "format_version": FORMAT_VERSION,
        "problem": problem.name,
        "method": method,
        "gamma": problem.mdp.gamma,
        "shape": None if problem.board is None else problem.board.looks.shape,
        "action_names": problem.mdp.action_names,
    }
    return output.as_json(about | vars(solution))


def _save(problem: Loaded, method: str, solution: Solution, path: Path) -> None:
    match path.suffix.lower():
        case ".npz":
            save_solution(solution, path)
        case ".csv":
            save_solution_table(solution, problem.mdp, problem.board.width if problem.board else None, path)
        case ".json":
            output.save_text(_json(problem, method, solution), path)
        case _:
            from planners.app.plots import plot_values, save_plot

            save_plot(plot_values(problem.env, solution, gamma=problem.mdp.gamma), path)
