"""A planner's result as a `.npz` file that loads back, and as a table."""

import csv
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.files import FilePath, reading, replacing
from gridmdp_envs.model import MDP
from gridmdp_envs.rendering import Board
from planners.files.arrays import FORMAT_VERSION, check_version, read_npz
from planners.solvers.results import AverageSolution, HorizonSolution, SoftSolution, Solution

MAX_SOLUTION_BYTES = 2**31
_ROWS_AT_ONCE = 2**16

Answer: TypeAlias = Solution | HorizonSolution | AverageSolution

# Each field's kind of number, followed by its axes: states, actions and time.
_COUNTS = {"error_bound": "f", "iterations": "i"}
_VALUES = {"values": "fS", "start_value": "f", "backups": "i", **_COUNTS}
_LAYOUTS: dict[type[Answer], dict[str, str]] = {
    Solution: {"q": "fSA", **_VALUES, "policy": "iS", "optimal_actions": "bSA"},
    HorizonSolution: {**_VALUES, "policy": "iTS", "horizon": "i"},
    AverageSolution: {"gain": "fS", "bias": "fS", "policy": "iS", "start_gain": "f", **_COUNTS},
}


def save_solution(solution: Answer, path: FilePath) -> None:
    """Write every field of a planner's result to a file, whole or not at all. `np.load` reads it.

    Args:
        solution: A `Solution`, `HorizonSolution` or `AverageSolution`, but not a `SoftSolution`. The names
            of states are not saved.
        path: A name that ends in `.npz`, in a folder that exists.
    """
    if isinstance(solution, SoftSolution):
        raise TypeError(
            "save_solution does not save a SoftSolution. np.save(path, solution.policy) keeps its"
            " probabilities, which load_policy reads"
        )
    if not isinstance(solution, Answer):
        raise TypeError(f"expected a Solution and then a path, not {type(solution).__name__}")
    if Path(path).suffix.lower() != ".npz":
        raise ValueError(f"cannot write {path}: the name of a solution file ends in .npz")
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **vars(solution))


def load_solution(path: FilePath) -> Answer:
    """The result that `save_solution` or `gridmdp solve --out` wrote to a `.npz` file of up to 2 GiB.

    No pickle is ever loaded. A damaged file, or one in a format of a later release, raises `ValueError`.
    """
    with reading(path) as file:
        arrays = read_npz(file, MAX_SOLUTION_BYTES)
        check_version(arrays.get("format_version", FORMAT_VERSION))
        record = HorizonSolution if "horizon" in arrays else AverageSolution if "gain" in arrays else Solution
        layout = _LAYOUTS[record]
        if missing := [name for name in ("format_version", *layout) if name not in arrays]:
            raise ValueError(f"this is not a saved solution: it has no array {missing[0]!r}")
        sizes, fields = dict[str, int](), dict[str, Any]()
        for name, form in layout.items():
            array, kind, axes = arrays[name], form[0], form[1:]
            shape = tuple(map(sizes.setdefault, axes, array.shape))
            if array.dtype.kind != kind or array.ndim != len(axes) or array.shape != shape:
                raise ValueError(f"{name} cannot be {array.dtype} of shape {array.shape} in a solution")
            fields[name] = array if axes else array.item()
        last = sizes.get("A", np.inf) - 1
        if ((arrays["policy"] < 0) | (arrays["policy"] > last)).any():
            raise ValueError(f"policy has an action that is not from 0 to {last}")
        if "T" in sizes and sizes["T"] != arrays["horizon"]:
            raise ValueError(f"policy has {sizes['T']} steps, but the horizon is {arrays['horizon']}")
        return record(**fields)


def save_solution_table(solution: Answer, mdp: MDP, board: Board | None, path: FilePath) -> None:
    """Write a CSV file with a row for each state, and its cell too if it is on a map."""
    states = np.arange(mdp.n_states)
    places = {}
    if board is not None:
        cells = board.cell_of(states)  # -1 off the map
        places = {"row": cells // board.width, "column": np.where(cells < 0, -1, cells % board.width)}
    columns = {
        "state": states,
        **places,
        **_columns(solution, mdp),
        "format_version": np.full(mdp.n_states, FORMAT_VERSION),
    }
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for first in range(0, mdp.n_states, _ROWS_AT_ONCE):
            block = (column[first : first + _ROWS_AT_ONCE].tolist() for column in columns.values())
            writer.writerows(zip(*block, strict=True))


def _columns(solution: Answer, mdp: MDP) -> dict[str, NDArray[Any]]:
    if isinstance(solution, AverageSolution):
        return {"gain": solution.gain, "bias": solution.bias, "action": solution.policy}
    if isinstance(solution, HorizonSolution):
        return {"value": solution.values, "first_action": solution.policy[0]}
    actions = mdp.action_names or range(mdp.n_actions)
    q = {f"q_{action}": column for action, column in zip(actions, solution.q.T, strict=True)}
    return {"value": solution.values, "action": solution.policy, **q}
