"""`gridmdp solve`."""

import inspect
import signal
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from gridmdp_envs import MDP
from gridmdp_envs.files import replacing
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.rendering import Board, Layers
from gridmdp_envs.rendering.text import layer_sections
from planners.app.cli import output
from planners.app.cli.options import Request
from planners.app.cli.problems import Loaded, load
from planners.app.cli.progress import on_interrupt, working
from planners.files.arrays import FORMAT_VERSION
from planners.files.solutions import Answer, save_solution, save_solution_table
from planners.scoring.optimum import futility
from planners.solvers.catalogue import planner
from planners.solvers.problem import check_epsilon
from planners.solvers.results import AverageSolution, HorizonSolution

_STATES_LISTED = 10
_MOST_JSON_ACTIONS = 2**25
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
    method = solver.__name__  # in place of any initials
    parameters = inspect.signature(solver).parameters
    own = [name for name in parameters if name not in ("problem", "epsilon", "gamma", "callback")]
    if unused := [name for name in settings if name not in own]:
        raise ValueError(f"{method} has no setting {unused[0]!r}; it has {', '.join(own) or 'none'}")
    if settings.get("horizon") == 0:
        raise ValueError("a horizon of 0 leaves nothing to plan")
    if epsilon is not None:
        if "epsilon" not in parameters:
            raise ValueError(f"{method} has no use for --epsilon")
        check_epsilon(epsilon)
        settings = settings | {"epsilon": epsilon}
    output.check_outputs(outs, (".npz", ".csv", ".json", *output.PICTURES), request.files)
    if method == "solve_average" and request.keywords.get("gamma") is None:  # it needs no discount
        request = request._replace(keywords=request.keywords | {"gamma": 1.0})
    problem = load(request)
    if method == "backward_induction" and not (settings.get("horizon") or problem.adapter.time_limit):
        raise ValueError("this problem has no time limit: pass --setting horizon=N")
    # HiGHS never returns to Python, where Ctrl-C would be heard.
    stoppable = on_interrupt(signal.SIG_DFL) if method == "linear_program" else nullcontext()
    with working(f"Solving {problem.name}") as activity, stoppable:
        progress = {"callback": activity.follow} if "max_iterations" in parameters else {}
        solution = solver(problem.adapter, gamma=problem.mdp.gamma, **settings, **progress)
    for path in outs:
        with working(f"Writing {path}"):
            _save(problem, method, solution, path)
        output.note_saved(path)
    if as_json:
        print(_json(problem, method, solution))
    else:
        _print(problem, method, solution)


def _print(problem: Loaded, method: str, solution: Answer) -> None:
    output.print_heading(problem.heading)
    bound = f"proven error bound {solution.error_bound:.1e}"
    work = f"{solution.iterations:,} iteration{'s' * (solution.iterations != 1)}"
    if isinstance(solution, AverageSolution):
        print(f"Start gain {solution.start_gain:.9g} a step, undiscounted, {bound}")
        numbers = {"Gain": solution.gain, "Bias": solution.bias}
    else:
        within = f" within {solution.horizon:,} steps" if isinstance(solution, HorizonSolution) else ""
        print(f"Start value {solution.start_value:.9g}{within}, {bound}")
        if 0 < abs(solution.start_value) < solution.error_bound and not futility(problem.mdp):
            advice = " If the rewards are far away, raise --gamma." * (problem.mdp.gamma < 1)
            print(f"That value cannot be told from 0.{advice}")
        if solution.start_value == np.inf and problem.adapter.time_limit:
            print("For the best play within the time limit, use --method backward_induction.")
        numbers, work = {"Values": solution.values}, f"{work}, {solution.backups:,} backups"
    print(*problem.notes, f"{method}: {work}\n", sep="\n")
    title, actions = (
        ("First actions", solution.policy[0])
        if isinstance(solution, HorizonSolution)
        else ("Policy", solution.policy)
    )
    if problem.board is None:
        _print_starts(problem.mdp, numbers, actions)
    else:
        _print_maps(problem.board, numbers, title, actions)


def _print_maps(board: Board, numbers: dict[str, Floats], policy_title: str, actions: Ints) -> None:
    """Each of `numbers`, and the actions, if it fits on a screen."""
    rows, columns = board.looks.shape
    layers = {title: Layers.on(board, values=array) for title, array in numbers.items()}
    layers[policy_title] = Layers.on(board, policy=actions)
    blocks, too_large = [], []
    for title, layer in layers.items():
        may_fit = rows <= output.MOST_ROWS and columns <= output.width()
        text = layer_sections(board, layer, title, title)[0] if may_fit else ""
        if text and len(text.split("\n")[1]) <= output.width():
            blocks.append(text)
        else:
            too_large.append(title.lower())
    if too_large:
        blocks.append(f"There is no room here for the {' and the '.join(too_large)}: {_SEE_ALL}")
    print("\n\n".join(blocks))


def _print_starts(mdp: MDP, numbers: dict[str, Floats], actions: Ints) -> None:
    rows = [
        (s, mdp.state_name(s), *(array[s] for array in numbers.values()), mdp.action_name(int(actions[s])))
        for s in np.flatnonzero(mdp.initial)[:_STATES_LISTED].tolist()
    ]
    headings = {title.lower().replace("values", "value"): ">.6g" for title in numbers}
    output.print_table({"state": ">", "start": "<", **headings, "action": "<"}, rows)
    print(f"\nThese are {len(rows)} of {mdp.n_states:,} states: {_SEE_ALL}")


def _json(problem: Loaded, method: str, solution: Answer) -> str:
    if solution.policy.size > _MOST_JSON_ACTIONS:
        raise ValueError(f"a policy of {solution.policy.size:,} actions is too large for JSON: save a .npz")
    about = {
        "format_version": FORMAT_VERSION,
        "problem": problem.name,
        "method": method,
        "gamma": problem.mdp.gamma,
        "shape": None if problem.board is None else problem.board.looks.shape,
        "action_names": problem.mdp.action_names,
        "notes": problem.notes,
    }
    return output.as_json(about | vars(solution))


def _save(problem: Loaded, method: str, solution: Answer, path: Path) -> None:
    match path.suffix.lower():
        case ".npz":
            save_solution(solution, path)
        case ".csv":
            save_solution_table(solution, problem.mdp, problem.board, path)
        case ".json":
            with replacing(path) as scratch:
                scratch.write_text(f"{_json(problem, method, solution)}\n", encoding="utf-8")
        case _:
            from planners.pictures.plots import axes, maps

            if isinstance(solution, AverageSolution):
                axes.save_plot(maps.plot_gain(problem.adapter, solution), path)
            else:
                axes.save_plot(maps.plot_values(problem.adapter, solution, gamma=problem.mdp.gamma), path)
