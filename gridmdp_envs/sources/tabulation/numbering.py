"""From the states that a search has found to a model: which of them are one, and their names."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from gridmdp_envs.model import Outcomes
from gridmdp_envs.model.names import Listed, Names
from gridmdp_envs.sources.tabulation.search import Outcome, Search, State, rounded
from gridmdp_envs.sources.tabulation.values import brief, hashable

_MOST_ROUNDS = 30


def lumped(search: Search, kinds: Sequence[Hashable]) -> list[int]:
    """A block for each state, shared by states of one kind from which every future is as likely.

    This is probabilistic bisimulation, so it loses nothing. It removes what an environment keeps and never
    reads, such as its last action. A state in which episodes only end joins any other of its kind.
    """
    states, kind_of = search.states, ranks(kinds)
    blocks = ranks((kind, state.rows is None) for kind, state in zip(kind_of, states, strict=True))

    def future(state: State) -> Hashable:
        def merged(row: Any) -> object:
            if len(row) == 1:
                return (kind_of if row[0].terminated else blocks)[row[0].next_state], row[0][2:]
            shares: dict[tuple[Any, ...], float] = {}
            for probability, to, reward, terminated, *rest in row:
                key = (kind_of if terminated else blocks)[to], reward, terminated, *rest
                shares[key] = shares.get(key, 0.0) + probability
            if len(shares) == 1:
                return key[0], key[1:]
            return rounded([Outcome(share, *key) for key, share in shares.items()])

        return tuple(merged(row) if isinstance(row, list) else None for row in state.rows or ())

    for _ in range(_MOST_ROUNDS):
        sizes = np.bincount(blocks).tolist()
        finer = ranks((b, sizes[b] > 1 and future(state)) for b, state in zip(blocks, states, strict=True))
        if max(finer) == max(blocks):
            break
        blocks = finer
    else:  # they are told apart only in the long run, so little would be merged
        blocks = list(range(len(states)))
    if not search.timed:
        acting = {kind_of[n]: blocks[n] for n in reversed(range(len(states))) if states[n].rows is not None}
        blocks = [acting.get(kind_of[n], b) if states[n].rows is None else b for n, b in enumerate(blocks)]
    return ranks(blocks)


def ranks(keys: Iterable[Hashable]) -> list[int]:
    """For each key, how many different ones came before its first time."""
    seen: dict[Hashable, int] = {}
    return [seen.setdefault(key, len(seen)) for key in keys]


def grouped(search: Search, numbers: Sequence[int | None], n_states: int) -> list[list[State]]:
    """The states found that each number stands for, those in which episodes go on first."""
    members: list[list[State]] = [[] for _ in range(n_states)]
    pairs = zip(search.states, numbers, strict=True)
    for state, number in sorted(pairs, key=lambda pair: not pair[0].queued):
        if number is not None:
            members[number].append(state)
    return members


def table_of(search: Search, numbers: Sequence[int], members: list[list[State]]) -> dict[str, Any]:
    """The arguments of `MDP`, but for the names. A state from which no episode goes on is not live."""
    offsets, entries = [0], list[tuple[Any, ...]]()
    for number, found in enumerate(members):
        rows = found[0].rows if found else None
        for action in range(len(search.job.actions)):
            if rows is None:
                entries.append((1.0, number, 0.0, True, 0.0))
            elif isinstance(row := rows[action], list):
                entries += [
                    (p, numbers[to], reward, terminated or (truncated and not search.timed), decay)
                    for p, to, reward, terminated, truncated, decay in row
                ]
            else:
                _check_masked(search, found[0], action, row)
                entries.append((1.0, number, -np.inf, False, 0.0))
            offsets.append(len(entries))
    probability, to, reward, terminated, decay = np.array(entries).T
    starts = [numbers[state] for state in search.initial]
    return {
        "outcomes": Outcomes(np.array(offsets), probability, to.astype(np.int32), reward, terminated != 0),
        "n_actions": len(search.job.actions),
        "actions": search.job.actions,
        "initial": np.bincount(starts, list(search.initial.values()), len(members)),
        "reward_decay": decay if decay.any() else None,
    }


def _check_masked(search: Search, state: State, action: int, error: Exception) -> None:
    """An action on which `step` fails is unavailable if the environment says so."""
    env, mask = state.replay.env, state.arrival.mask
    state.replay.place(state.arrival)
    if mask is None and env.has_wrapper_attr("action_masks"):
        mask = env.get_wrapper_attr("action_masks")()
    if mask is None or mask[action]:
        where = ", ".join(f"{name}={brief(value)}" for name, value in _fields(state).items())
        where = where and f" where {where}"
        raise ValueError(
            f"{search.job.title} raises {error!r} on action {search.job.actions[action]}{where}. If"
            " that action cannot be taken there, say so in info['action_mask'] or in a method action_masks()"
        ) from error


def names_of(members: list[list[State]], known: Names | None) -> Names:
    """The observations, if they are short and tell the states apart; or else the fewest attributes that do.

    `known` are the names for the values of the attribute `s`.
    """
    looks = [found[0].arrival.look for found in members]
    if known is None and len(set(looks)) == len(looks) and all(map(_is_short, looks)):
        return Listed(looks)
    records = [{**_fields(found[0]), "observation": look} for found, look in zip(members, looks, strict=True)]
    kept = list(records[0])
    # The bulkiest go first, and `s` stays, since it has words of its own.
    for name in sorted(kept, key=lambda name: (name != "observation", -len(repr(records[-1][name])))):
        others = [other for other in kept if other != name]
        distinct = len({tuple(record[other] for other in others) for record in records})
        if others and distinct == len(records) and not (known and name == "s"):
            kept = others
    if known is None and len(kept) == 1:
        return Listed(record[kept[0]] for record in records)
    return _Fields((tuple((name, record[name]) for name in kept) for record in records), known)


def _fields(state: State) -> dict[str, Hashable]:
    """The varying attributes by name, the innermost environment's first."""
    fields: dict[str, Hashable] = {}
    pairs = zip(state.replay.attributes.slots, state.arrival.saved, strict=True)
    for slot, value in sorted(pairs, key=lambda pair: pair[0].owner, reverse=True):
        name = f"{slot.owner}.{slot.name}" if slot.name in (*fields, "observation") else slot.name
        fields[name] = hashable(value)
    return fields


class _Fields(Listed):
    """Names that are tuples of `(attribute, value)`."""

    def __init__(self, names: Iterable[Hashable], known: Names | None) -> None:
        super().__init__(names)
        self._known = known

    def words(self, name: Any) -> str:
        known, fields = self._known, sorted(name, key=lambda field: field[0] != "s")
        return ", ".join(
            known.words(known[value]) if known and field == "s" else f"{field}={brief(value)}"
            for field, value in fields
        )


def _is_short(look: object) -> bool:
    if isinstance(look, tuple):
        return len(look) <= 8 and all(map(_is_short, look))
    return not isinstance(look, bytes)
