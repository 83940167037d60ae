"""`load_policy`: a policy or a Q-table from a file, as people save them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats, Ints
from planners.files.arrangement import POLICY_NAMES, arrange, by_state, with_header
from planners.files.arrays import FilePath, check_version, read_npy, read_npz, reading
from planners.files.sheets import Sheet, nested_sheet, parse_json, read_text, text_sheet
from planners.files.vocabulary import Vocabulary
from planners.solvers.policies import as_probabilities, greedy
from planners.solvers.problem import Problem, adapt, as_mdp

_Q_NAMES = ("q", "q_table", "qtable", "q_values")
_BYTES_PER_NUMBER, _SPARE_COLUMNS, _SPARE_BYTES = 64, 4, 2**22


def load_policy(path: FilePath, problem: Problem, *, q: bool = False) -> Floats:
    """The policy in a `.npy`, `.npz`, `.csv` or `.json` file, as `(S, A)` probabilities for `problem`.

    The file holds an action or a row of probabilities for each state, in a list or laid out like the
    map. With `q=True` it holds action values, and the result is their greedy policy. A file that
    could mean two things, or is far too large for the problem, raises `ValueError`.
    """
    mdp = as_mdp(problem, gamma=1)  # any discount will do
    words = Vocabulary(mdp, adapt(problem).board)
    with reading(path) as file:
        content = _content(file, words, q)
        if isinstance(content, Sheet):
            table = _from_sheet(content, words, q)
        else:
            table = by_state(content, words, q).astype(float)
        if q:
            table = greedy(np.where(mdp.available & words.acting[:, None], table, -np.inf))
        table[~words.acting] = 0 if table.ndim == 1 else np.eye(1, mdp.n_actions)
        try:
            return as_probabilities(mdp, table)
        except ValueError as error:
            raise ValueError(str(error).replace("planners.greedy(q)", "q=True")) from None


def _content(file: Path, words: Vocabulary, q: bool) -> Sheet | NDArray[Any]:
    n_states, n_actions = words.mdp.R.shape
    limit = _SPARE_BYTES + _BYTES_PER_NUMBER * n_states * (n_actions + _SPARE_COLUMNS)
    match file.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return with_header(text_sheet(read_text(file, limit), words.is_data), words)
        case ".json":
            data = parse_json(read_text(file, limit))
            if isinstance(data, dict) and (name := _entry_name(data, q)):
                data = data[name]
            return nested_sheet(data, n_states)
        case ".npy":
            array = read_npy(file, limit)
        case ".npz":
            arrays = read_npz(file, limit)
            name = _entry_name(arrays, q)
            if name is None and len(arrays) != 1:
                raise ValueError(
                    f"none of its arrays {list(arrays)[:10]} is called {'q' if q else 'policy'!r}"
                )
            array = arrays[name or next(iter(arrays))]
        case _:
            raise ValueError("the name of a policy file ends in .npy, .npz, .csv or .json")
    if array.dtype.kind == "U":
        return nested_sheet(array.tolist(), n_states)
    if array.dtype.kind not in "iufb":
        raise ValueError(f"it holds {array.dtype}, not numbers or the names of actions")
    return array


def _entry_name(entries: Mapping[str, object], q: bool) -> str | None:
    """The key under which a file of named entries has what is wanted."""
    if "format_version" in entries:
        check_version(entries["format_version"])
        if "horizon" in entries:
            raise ValueError("its policy changes with time; in Python, score takes it from load_solution")
    policies, q_tables = (
        [key for key in entries if key.lower() in names] for names in (POLICY_NAMES, _Q_NAMES)
    )
    wanted, other = (q_tables, policies) if q else (policies, q_tables)
    if len(wanted) > 1:
        raise ValueError(f"it has both {wanted[0]!r} and {wanted[1]!r}: keep one")
    if other and not wanted:
        raise ValueError(f"it holds {other[0]!r}, so {'do not pass' if q else 'pass'} q=True")
    return wanted[0] if wanted else None


def _from_sheet(sheet: Sheet, words: Vocabulary, q: bool) -> Floats:
    indices, table = arrange(sheet, words, q), np.zeros(words.mdp.R.shape)
    _check_idle_cells(sheet, indices[~words.acting], words)
    if indices.ndim == 2:
        table[words.acting] = sheet.numbers(indices[words.acting])
        return table
    cells = sheet.cells.ravel()[indices]
    meanings = {cell: words.actions(cell) for cell in set(cells[words.acting])}
    for state in np.flatnonzero(words.acting).tolist():
        if not (actions := meanings[cells[state]]):
            names = f" or {', '.join(words.mdp.action_names)}" if words.mdp.action_names else ""
            raise sheet.fault(
                indices[state],
                f"is not an action, and {words.mdp.state_name(state)} needs one:"
                f" 0 to {words.mdp.n_actions - 1}{names}",
            )
        for action in actions:
            table[state, action] = 1 / len(actions)
    return table


def _check_idle_cells(sheet: Sheet, indices: Ints, words: Vocabulary) -> None:
    """A note in the place of a wall or goal would hide that a row is missing and the rest have shifted."""
    given = indices[indices >= 0]
    for cell, index in dict(zip(sheet.cells.ravel()[given], given.tolist(), strict=True)).items():
        if not words.is_data(cell):
            raise sheet.fault(index, "is neither a number, an action nor a map character")
