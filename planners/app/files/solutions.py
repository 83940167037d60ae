"""A `Solution` as a `.npz` file that loads back, and as a table."""

import csv
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.files import replacing
from gridmdp_envs.model import MDP
from planners.app.files.arrays import FORMAT_VERSION, FilePath, check_version, read_npz, reading
from planners.solvers.results import Solution

MAX_SOLUTION_BYTES = 2**31
_ROWS_AT_ONCE = 2**16

# Each field's kind of number, and how many of the axes (S, A) it has.
_LAYOUT = {
    "values": ("f", 1),
    "q": ("f", 2),
    "policy": ("i", 1),
    "optimal_actions": ("b", 2),
    "start_value": ("f", 0),
    "error_bound": ("f", 0),
    "iterations": ("i", 0),
    "backups": ("i", 0),
}


def save_solution(solution: Solution, path: FilePath) -> None:
    """Write every field of `solution` to a `.npz` file, whole or not at all. `np.load` reads it too."""
    if not isinstance(solution, Solution):
        raise TypeError(f"expected a Solution and then a path, not {type(solution).__name__}")
    if Path(path).suffix.lower() != ".npz":
        raise ValueError(f"cannot write {path}: the name of a solution file ends in .npz")
    arrays = {field.name: getattr(solution, field.name) for field in fields(Solution)}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)


def load_solution(path: FilePath) -> Solution:
    """The `Solution` that `save_solution` or `gridmdp solve --out` wrote. No pickle is ever loaded."""
    with reading(path) as file:
        arrays = read_npz(file, MAX_SOLUTION_BYTES)
        check_version(arrays.get("format_version", FORMAT_VERSION))
        if missing := [name for name in ("format_version", *_LAYOUT) if name not in arrays]:
            raise ValueError(f"this is not a saved solution: it has no array {missing[0]!r}")
        shape = arrays["q"].shape
        for name, (kind, axes) in _LAYOUT.items():
            array = arrays[name]
            if array.dtype.kind != kind or array.ndim != axes or array.shape != shape[:axes]:
                raise ValueError(f"{name} cannot be {array.dtype} of shape {array.shape} in a solution")
        if ((arrays["policy"] < 0) | (arrays["policy"] >= shape[1])).any():
            raise ValueError(f"policy has an action that is not from 0 to {shape[1] - 1}")
        return Solution(**{name: _unwrapped(arrays[name]) for name in _LAYOUT})


def _unwrapped(array: NDArray[Any]) -> Any:
    return array if array.ndim else array.item()


def save_solution_table(solution: Solution, mdp: MDP, width: int | None, path: FilePath) -> None:
    """Write a CSV file with a row for each state, and its cell too on a map `width` cells wide."""
    states = np.arange(mdp.n_states)
    actions = mdp.action_names or range(mdp.n_actions)
    columns = {
        "state": states,
        **({} if width is None else {"row": states // width, "column": states % width}),
        "value": solution.values,
        "action": solution.policy,
        **{f"q_{action}": q for action, q in zip(actions, solution.q.T, strict=True)},
        "format_version": np.full(mdp.n_states, FORMAT_VERSION),
    }
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for first in range(0, mdp.n_states, _ROWS_AT_ONCE):
            block = (column[first : first + _ROWS_AT_ONCE].tolist() for column in columns.values())
            writer.writerows(zip(*block, strict=True))
