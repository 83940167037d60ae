"""`load_policy`: a policy or a Q-table from a file, as people save them."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gridmdp_envs.files import FilePath, read_text, reading
from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.sheets import Sheet, as_number
from planners.files.arrangement import PASS_Q, POLICY_NAMES, arrange, by_state, text_sheet
from planners.files.arrays import check_version, read_npy, read_npz
from planners.files.vocabulary import Vocabulary
from planners.solvers.policies import as_probabilities, greedy
from planners.solvers.problem import Problem, adapt

_Q_NAMES = ("q", "q_table", "qtable", "q_values")
_BYTES_PER_NUMBER, _SPARE_COLUMNS, _SPARE_BYTES = 64, 4, 2**22


def load_policy(path: FilePath, problem: Problem, *, q: bool = False) -> Floats:
    """The policy in a file, as `(S, A)` probabilities for `problem`.

    The file holds an action or a row of probabilities for each state, in a list or, where each state is
    one cell, laid out like the map. What stands in walls and terminal cells does not count. A state
    whose actions are all alike, such as an exit, needs no action.

    In text and JSON, an action is its number from 0 or its name. A move may also be an arrow, one of
    `^ v < >` or `U D L R`, or a compass direction; `N E S W` serve if every move is written so. Arrows side
    by side share the probability. A header that names the actions sets the order of the columns, and a
    column `action` or `policy` holds the actions. With a column `state`, or `row` and `column`, rows may
    come in any order, walls and terminal cells may be left out, and other columns are skipped.

    Args:
        path: A `.npy` file; a `.npz` file with an array `policy` or `q`, or only one; a `.json` file of
            nested lists, of records or keyed by state; or a UTF-8 `.csv`, `.tsv` or `.txt` file, separated
            by commas, semicolons, tabs, bars or blanks, which may have titles, an index column and decimal
            commas. It may hold 4 MiB plus 64 x S x (A + 4) bytes. No pickle is ever loaded.
        problem: The environment or `MDP` that the policy is for.
        q: Whether the file holds action values. The result is their greedy policy, with ties split evenly.

    Raises:
        ValueError: If the file does not fit the problem or could mean two things, with the cause and place.
    """
    problem = adapt(problem)
    mdp, words = problem.dynamics, Vocabulary(problem.dynamics, problem.board)
    with reading(path) as file:
        table = _read(file, words, q)
        given = words.acting.copy()
        given[words.optional] = _is_usable(table[words.optional], mdp.n_actions, q)
        if q:
            table = greedy(np.where(mdp.available & given[:, None], table, -np.inf))
        table[~given] = 0 if table.ndim == 1 else np.eye(1, mdp.n_actions)
        return as_probabilities(mdp, table, advice=f"If this is a Q-table, {PASS_Q}")


def _is_usable(entries: Floats, n_actions: int, q: bool) -> Bools:
    """Which of `entries` are an action, a row of probabilities or with `q` a row of action values."""
    if entries.ndim == 1:
        return np.isin(entries, range(n_actions))
    sums_to_one = (entries >= 0).all(axis=1) & (np.abs(entries.clip(0, 2).sum(axis=1) - 1) < 1e-7)
    return np.asarray(np.isfinite(entries).all(axis=1) if q else sums_to_one)


def _read(file: Path, words: Vocabulary, q: bool) -> Floats:
    """The file's `(S,)` actions or `(S, A)` numbers."""
    n_states, n_actions = words.mdp.R.shape
    limit = _SPARE_BYTES + _BYTES_PER_NUMBER * n_states * (n_actions + _SPARE_COLUMNS)
    match file.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return _from_sheet(text_sheet(read_text(file, limit), words, q), words, q)
        case ".json":
            try:
                data = json.loads(read_text(file, limit), object_pairs_hook=_without_repeats)
            except json.JSONDecodeError as error:
                raise ValueError(
                    f"line {error.lineno}, column {error.colno}: not JSON ({error.msg})"
                ) from None
            except RecursionError:
                raise ValueError("the JSON is nested too deeply to be a table") from None
            name = _entry_name(data, q) if isinstance(data, dict) else None
            is_saved = bool(name) and "format_version" in data
            if is_saved and words.board is not None:
                shape = list(words.board.looks.shape)
                if (saved := data.get("shape") or shape) != shape:
                    raise ValueError(f"it is for a map of shape {saved!s:.40}, but this one has {shape}")
            return _from_sheet(_nested_sheet(data[name] if name else data, n_states), words, q, is_saved)
        case ".npy":
            array = read_npy(file, limit)
        case ".npz":
            arrays = read_npz(file, limit)
            if (name := _entry_name(arrays, q)) is None and len(arrays) != 1:
                raise ValueError(
                    f"none of its arrays {list(arrays)[:10]} is called {'q' if q else 'policy'!r}"
                )
            array = arrays[name or next(iter(arrays))]
        case _:
            raise ValueError("the name of a policy file ends in .npy, .npz, .json, .csv, .tsv or .txt")
    if array.dtype.kind == "U":
        return _from_sheet(_nested_sheet(array.tolist(), n_states), words, q)
    if array.dtype.kind not in "iufb":
        raise ValueError(f"it holds {array.dtype}, not numbers or the names of actions")
    return by_state(array, words, q).astype(float)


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
        raise ValueError(f"it holds {other[0]!r}, so {'leave out q=True or --q' if q else PASS_Q}")
    return wanted[0] if wanted else None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} comes twice")
    return mapping


def _nested_sheet(data: Any, n_states: int) -> Sheet:
    """Nested lists, a list of records, or an object with an entry for each state."""
    if isinstance(data, dict) and data:
        if not {dict, list} & set(map(type, data.values())):
            pairs = [list(map(str.strip, data)), list(map(_as_text, data.values()))]
            return Sheet(np.array(pairs, object).T.copy(), ["state", "action"])
        columns = [entry for entry in data.values() if isinstance(entry, dict) and len(entry) == n_states]
        if len(columns) == len(data) < n_states:  # as pandas writes a table
            data = {state: {name: data[name].get(state) for name in data} for state in columns[0]}
        data = [{"state": state, **_record(entry)} for state, entry in data.items()]
    header = []
    if isinstance(data, list) and data and all(isinstance(record, dict) for record in data):
        if odd := [at for at, record in enumerate(data) if record.keys() != data[0].keys()]:
            raise ValueError(f"entry [{odd[0]}] does not have the same fields as entry [0]")
        header = list(data[0])
        data = [[_as_text(record[name]) for name in header] for record in data]
    items = np.array(data, object)
    if not (0 < items.ndim <= 3 and items.size) or list in set(map(type, items.flat)):
        raise ValueError("expected an entry for each state, in lists of equal length and depth")
    return Sheet(np.vectorize(_as_text, [object])(items), header)


def _record(entry: object) -> dict[str, object]:
    if isinstance(entry, list):
        return {f"a{action}": item for action, item in enumerate(entry)}
    return entry if isinstance(entry, dict) else {"action": entry}


def _as_text(item: object) -> str:
    return "" if item is None else str(item).strip()


def _from_sheet(sheet: Sheet, words: Vocabulary, q: bool, is_saved: bool = False) -> Floats:
    """The `(S, A)` table in `sheet`. A saved solution gives its actions by number, whatever their names."""
    if "format_version" in sheet.header:
        check_version(sheet.cells[-1, sheet.header.index("format_version")])
        is_saved = True
    places, table = arrange(sheet, words, q), np.full(words.mdp.R.shape, np.nan)
    indices, states = places[words.acting], words.acting.nonzero()[0]
    optional = words.optional & (places.reshape(len(table), -1)[:, 0] >= 0)
    offered = sheet.cells.take(places[optional])
    if indices.ndim == 2:
        table[states] = sheet.numbers(indices)
        table[optional] = np.frompyfunc(as_number, 1, 1)(offered)  # `None` becomes NaN
        return table
    cells = sheet.cells.take(indices).tolist()
    meanings = {cell: words.actions(cell, by_name=not is_saved) for cell in dict.fromkeys(cells)}
    numbered = {cell: words.actions(cell, by_name=False) for cell in meanings}
    if all(numbered.values()) and (odd := [cell for cell in meanings if meanings[cell] != numbered[cell]]):
        advice = "give each action a column of probabilities, or save the numbers as a .npy file"
        raise sheet.fault(indices[cells.index(odd[0])], f"names one action and numbers another: {advice}")
    if (letter := words.stray_letter(meanings)) is not None:
        at = cells.index(letter)
        advice = "N, E, S and W count only where every move is written so"
        raise sheet.fault(indices[at], f"{words.needs(int(states[at]))}. {advice}")
    if (odd_one := next((cell for cell in meanings if not meanings[cell]), None)) is not None:
        at = cells.index(odd_one)
        raise sheet.fault(indices[at], words.needs(int(states[at])))
    meanings |= {cell: words.actions(cell, by_name=not is_saved) for cell in set(offered)}
    shares = np.zeros((len(meanings), words.mdp.n_actions))
    for row, actions in zip(shares, meanings.values(), strict=True):
        row[actions] = 1 / max(len(actions), 1)
    row_of = {cell: row for row, cell in enumerate(meanings)}
    table[states] = shares[[row_of[cell] for cell in cells]]
    table[optional] = shares[[row_of[cell] for cell in offered]]
    return table
