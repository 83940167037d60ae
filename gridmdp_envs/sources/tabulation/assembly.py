"""From a finished search to a model, with the names, goals and map that its family gives it."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from gridmdp_envs.model import MDP, Outcomes, Parts
from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.model.names import Names, Numbers, named, quoted
from gridmdp_envs.rendering import Board
from gridmdp_envs.sources import minigrid
from gridmdp_envs.sources.tabulation import numbering, published
from gridmdp_envs.sources.tabulation.replay import Refusal
from gridmdp_envs.sources.tabulation.search import Search, State
from gridmdp_envs.sources.tabulation.values import hashable
from gridmdp_envs.sources.toy_text import Outline, outline_of
from gridmdp_envs.world import Published

_TIMED = "The time is part of this environment's state, so nothing is earned after its time limit."
_MOST_UNSEEN = 100_000  # observations that no state shows, which still get a number of their own


def assemble(
    search: Search, claim: published.Claim | None
) -> tuple[MDP, list[list[State]], Board | None, tuple[str, ...]]:
    """A model, the states of the search that each of its own stands for, its map, and notes for reports.

    It is the model that `claim` gives if `step` follows that, and otherwise the one that has been found.
    """
    job, outline, notes = search.job, _outline(search), [_TIMED] * search.timed
    claimed, difference = (None, None) if claim is None else published.numbers_under(claim, search)
    cells: Ints | None = None
    if claim is not None and claimed is not None:
        members = numbering.grouped(search, claimed, len(claim["states"]))
        table = claim | {"initial": published.start(search, claimed, claim)}
        if outline and len(outline.states) == len(members):
            cells = np.arange(len(members))
    else:
        if difference and job.kept == job.layers[-1:]:
            notes.append(f"This environment does not follow its P {difference}; these are its real figures.")
        places = outline and _places(search, outline)
        numbers, names = _numbered(search, outline if places else None, places)
        members = numbering.grouped(search, numbers, max(numbers) + 1 if names is None else len(names))
        table = numbering.table_of(search, numbers, members)
        table["states"] = names or numbering.names_of(members, outline.states if outline and places else None)
        seeds = {numbers[state]: seed for state, seed in search.seed_of.items()}
        table["parts"] = _parts(table["outcomes"], len(members), seeds)
        if outline and places:
            cells = np.arange(len(members)) % len(outline.states)
            cells[numbers] = places
    if minigrid.is_minigrid(job.layers[-1]):
        table |= minigrid.meanings(members, _passes_actions_on(search))
        notes += [minigrid.DECAY_NOTE] * (table.get("reward_decay") is not None)
    board = None
    if outline and cells is not None:  # each state's attribute `s`
        is_plain = np.array_equal(cells, np.arange(len(outline.states)))
        if is_plain and job.state is None:
            table["states"] = outline.states
        table["actions"] = outline.actions or table["actions"]
        table["goals"] = None if outline.goals is None else outline.goals[cells]
        board = outline.board if is_plain else outline.board and outline.board.renumbered(cells)
    mdp = MDP(**table, gamma=1)
    return mdp, members, board and replace(board, live=mdp.live), tuple(notes)


def _numbered(
    search: Search, outline: Outline | None, places: list[int] | None
) -> tuple[list[int], Names | None]:
    """The model's number for each state found; and its names, unless the attributes must give them."""
    states, job = search.states, search.job
    if job.state is not None:
        names = _given_names(search)
        return [names.index(state.arrival.name) for state in states], names
    if minigrid.is_minigrid(job.layers[-1]):
        return list(range(len(states))), minigrid.names_of(states)
    looks = [state.arrival.look for state in states]
    blocks = numbering.lumped(search, list(zip(places or looks, looks, strict=True)))
    if outline and places and len(set(places)) == max(blocks) + 1:
        return places, outline.states
    space = getattr(job.layers[0], "observation_space", None)
    if isinstance(space, Discrete) and len(set(looks)) == max(blocks) + 1 >= space.n - _MOST_UNSEEN:
        names = named(range(space.start, space.start + space.n))
        if all(look in names for look in looks):
            return [names.index(look) for look in looks], names
    return blocks, None


def _parts(outcomes: Outcomes, n_states: int, seed_of: dict[int, int]) -> Parts | None:
    """The states of each seed, given by its start, if there are several and no two have a state in common."""
    if not 1 < len(set(seed_of.values())) == len(seed_of):
        return None
    from scipy.sparse import csgraph, csr_array  # slow to import

    rows = outcomes.offsets[:: (len(outcomes.offsets) - 1) // n_states]
    edges = csr_array((outcomes.probability, outcomes.next_state, rows), (n_states, n_states), copy=True)
    count, component = csgraph.connected_components(edges, directed=False)
    if len(set(started := component[list(seed_of)])) < len(seed_of):
        return None
    part = np.zeros(count, int)
    part[started] = range(len(seed_of))
    return Parts(tuple(seed_of.values()), part[component])


def _outline(search: Search) -> Outline | None:
    base = search.job.layers[-1]
    outline = outline_of(base)
    if isinstance(base, Published):
        outline = Outline(base.mdp.states, base.mdp.actions, base.mdp.goals, base.board)
    if outline and not _passes_actions_on(search):
        return outline._replace(actions=None, board=None)
    return outline


def _places(search: Search, outline: Outline) -> list[int] | None:
    """Each state's `s`, if an outline says what that means."""
    places, numbers = [], Numbers(len(outline.states))
    for state in search.states:
        state.replay.attributes.loader(state.arrival.saved)()
        places.append(numbers.find(vars(state.replay.base).get("s")))
    return None if None in places else places  # type: ignore[return-value]


def _given_names(search: Search) -> Names:
    """The names that `state=` has given: in the order of their observations, if those number them."""
    looks: dict[Hashable, Hashable] = {}
    for state in search.states:
        name, look = state.arrival.name, state.arrival.look
        if state.queued and looks.setdefault(name, look) != look:
            raise Refusal(
                f"state= gives the name {quoted(name)} to states with different observations: add what tells"
                " them apart to the name"
            )
    names = list(dict.fromkeys(state.arrival.name for state in search.states))
    with suppress(TypeError):
        names = sorted(names)  # type: ignore[type-var]
    shown = {state.arrival.look: state.arrival.name for state in search.states}
    if shown.keys() == set(range(len(names))) and len(set(shown.values())) == len(names):
        names = [shown[number] for number in range(len(names))]
    return named(names)


def _passes_actions_on(search: Search) -> bool:
    """Whether each action reaches the innermost environment as itself more often than as any other."""
    replay, start = search.states[0].replay, search.states[0].arrival
    if replay.env is replay.base:
        return True
    if replay.env.action_space != replay.base.action_space:
        return False
    load, step, taken = replay.attributes.loader(start.saved), replay.base.step, list[Any]()

    def attempt(action: int) -> Hashable:
        load()
        taken.clear()
        with suppress(Exception):
            replay.env.step(action)
        return hashable(taken[0]) if taken else action

    vars(replay.base)["step"] = lambda action: taken.append(action) or step(action)  # type: ignore[func-returns-value]
    try:
        for action in search.job.actions:
            shares: dict[Hashable, float] = {}
            for probability, reached in replay.draws.branches(lambda: attempt(action)):  # noqa: B023
                shares[reached] = shares.get(reached, 0.0) + probability
            if shares.get(action, 0.0) < max(shares.values()):
                return False
    finally:
        del vars(replay.base)["step"]
    return True
