"""`Tabulated`: the model of any environment whose code we do not know."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.names import Names, Numbers, named, quoted
from gridmdp_envs.sources import minigrid, wrappers
from gridmdp_envs.sources.generators import watching_generators
from gridmdp_envs.sources.painters import Placed
from gridmdp_envs.sources.source import Source, Visit
from gridmdp_envs.sources.tabulation import numbering, published
from gridmdp_envs.sources.tabulation.attributes import Changed
from gridmdp_envs.sources.tabulation.checks import check_episodes
from gridmdp_envs.sources.tabulation.clock import TimeMatters
from gridmdp_envs.sources.tabulation.draws import Unlistable
from gridmdp_envs.sources.tabulation.replay import Job, Refusal, Replay, owners_in
from gridmdp_envs.sources.tabulation.search import Search
from gridmdp_envs.sources.tabulation.values import hashable
from gridmdp_envs.sources.toy_text import Outline, outline_of
from gridmdp_envs.world import Published

_QUIET_SECONDS = 1.0
_BY_FUNCTION = (
    "Make it draw from self.np_random, with finitely many results, or describe it with MDP.from_function"
)
_BY_SEEDS = (
    "If each start leads to finitely many states, list some: gridmdp_envs.tabulate(env, seeds=range(10)),"
    " or --reset-seeds 10 in the command"
)
_TIMED = "The time is part of this environment's state, so nothing is earned after its time limit."


class Untabulable(ValueError):
    """An environment's random draws cannot be listed."""


class Tabulated(Source):
    """An environment as it really behaves. If it publishes a `P` and follows that, the model is that `P`."""

    def __init__(self, job: Job, initial: Any = None) -> None:
        claim, outline = published.claim_of(job), _outline(job.layers[-1])
        try:
            search = _search(job)
        except Untabulable:
            if claim is None:
                raise
            search = _search(replace(job, samples=published.samples_for(claim)))
        self._search, self._states = search, search.states
        self.time_limit, self.notes = search.time_limit, (_TIMED,) * search.timed
        if outline is not None and not _passes_actions_on(search):
            outline = outline._replace(actions=None, board=None)

        numbers, difference = (None, None) if claim is None else published.numbers_under(claim, search)
        if claim is not None and numbers is not None:
            table = {**claim, "initial": published.start(search, numbers, claim, initial)}
            self._members = numbering.members_of(search, numbers, len(claim["states"]))
            cells = (
                np.arange(len(self._members))
                if outline and len(outline.states) == len(self._members)
                else None
            )
        else:
            table, cells = self._found_table(outline)
            if difference and job.kept == job.layers[-1:]:
                self.notes += (
                    f"This environment does not follow its P {difference}; these are its real figures.",
                )
        if outline is not None and cells is not None:
            table |= self._outlined(outline, cells)
        self.mdp = MDP(**table, gamma=1)
        self.board = self.board and replace(self.board, live=self.mdp.live)
        self.shows_numbers = all(
            state.arrival.look == number for number, found in enumerate(self._members) for state in found
        )
        stand_in = self._states[0]
        drawn = [
            (state.replay, state.arrival.saved) for state in ((f or [stand_in])[0] for f in self._members)
        ]
        self.painter = None if isinstance(job.layers[-1], Published) else Placed(drawn, _place)
        self._settings = self._settings_of(job.layers)

    def _found_table(self, outline: Outline | None) -> tuple[dict[str, Any], Any]:
        """The arguments of `MDP` from the search alone; and each state's `s`, where that has a meaning."""
        search, states, job = self._search, self._states, self._search.job
        places = _places(search, outline)
        names: Names | None = None
        if isinstance(states[0].replay, minigrid.MiniGridReplay) and job.state is None:
            numbers, names = list(range(len(states))), minigrid.names_of(states)
        elif job.state is not None:
            names = _given_names(search)
            numbers = [names.index(state.arrival.name) for state in states]
        else:
            looks = [state.arrival.look for state in states]
            numbers = numbering.lumped(search, list(zip(places or looks, looks, strict=True)))
            space = vars(job.layers[0]).get("observation_space") or getattr(
                job.layers[0], "observation_space", None
            )
            if places and outline and len(set(places)) == max(numbers) + 1:
                numbers, names = places, outline.states
            elif isinstance(space, Discrete) and len(set(looks)) == max(numbers) + 1:
                shown = (
                    named(range(space.start, space.start + space.n))
                    if space.n <= 100 * len(states) + 10**5
                    else ()
                )
                if all(look in shown for look in looks):
                    numbers, names = [shown.index(look) for look in looks], shown  # type: ignore[assignment]
        self._members = numbering.members_of(
            search, numbers, max(numbers) + 1 if names is None else len(names)
        )
        outcomes, decay = numbering.table_of(search, numbers, self._members)
        initial: Floats = np.zeros(len(self._members))
        np.add.at(initial, [numbers[state] for state in search.initial], list(search.initial.values()))
        table = {
            "outcomes": outcomes,
            "n_actions": len(job.actions),
            "initial": initial,
            "states": names
            or numbering.names_of(self._members, outline.states if places and outline else None),
            "actions": job.actions,
        }
        if isinstance(states[0].replay, minigrid.MiniGridReplay):
            table |= minigrid.meanings(self._members, decay, _passes_actions_on(search))
            self.notes += minigrid.notes(decay)
        cells = None
        if places:
            cells = np.arange(len(initial)) % len(outline.states if outline else initial)
            cells[numbers] = places
        return table, cells

    def _outlined(self, outline: Outline, cells: Any) -> dict[str, Any]:
        """The names, goals and map that an outline gives to states whose `s` are `cells`."""
        is_plain = np.array_equal(cells, np.arange(len(outline.states))) and self._search.job.state is None
        self.board = outline.board and replace(
            outline.board,
            cell=None if is_plain else cells if outline.board.cell is None else outline.board.cell[cells],
        )
        meanings = {
            "states": outline.states if is_plain else None,
            "actions": outline.actions,
            "goals": None if outline.goals is None else outline.goals[cells],
        }
        return {name: value for name, value in meanings.items() if value is not None}

    def visit(self, layers: Sequence[Any], states: Sequence[int], thorough: bool) -> Iterator[Visit]:
        for number in states:
            for state in self._members[number][: None if thorough else 1]:
                state.replay.draws.allowed = False
                yield Visit(number, state.replay.layers, state.replay.place(state.arrival))
            if not self._members[number]:  # no episode comes here
                replay, arrival = self._states[0].replay, self._states[0].arrival
                shown = replay.place(arrival)
                yield Visit(number, replay.layers, number if self.shows_numbers else shown)

    def locate(self, layers: Sequence[Any]) -> int:
        telling, numbers = self._directory
        description = self._states[0].replay.describe(owners_in(layers))
        number = numbers.get(tuple(description[index] for index in telling))
        if number is None:
            raise ValueError(
                f"{self._search.job.title} is in a state that its own reset and step do not lead to"
            )
        return number

    @cached_property
    def _directory(self) -> tuple[list[int], dict[Hashable, int]]:
        """Which parts of a description tell states apart, and the state that goes with each."""
        described = []
        for number, found in enumerate(self._members):
            for state in found:
                state.replay.place(state.arrival)
                described.append((state.queued, number, state.replay.describe(state.replay.owners)))
        columns = zip(*(description for _, _, description in described), strict=True)
        telling = [index for index, column in enumerate(columns) if len(set(column)) > 1]
        described.sort(key=lambda entry: entry[0])
        return telling, {tuple(parts[index] for index in telling): number for _, number, parts in described}

    def describes(self, layers: Sequence[Any]) -> bool:
        return self._settings_of(layers) == self._settings

    def _settings_of(self, layers: Sequence[Any]) -> Hashable:
        """The classes of an environment's layers, and all that they hold but the state."""
        replay, owners = self._states[0].replay, owners_in(layers)
        labels, fixed = dict(replay.owners), {id(owner) for _, owner in owners}
        return [
            (
                type(owner),
                replay.settings(label, owner, fixed) if label in labels else wrappers.time_limit([owner]),
            )
            for label, owner in owners
        ]  # type: ignore[return-value]


def _place(drawn: list[tuple[Replay, Any]], state: int) -> Any:
    replay, saved = drawn[state]
    replay.attributes.loader(saved)()
    replay.attributes.stop_clocks()
    replay.draws.allowed = True
    return replay.env


def _search(job: Job) -> Search:
    """Search, and start again whenever more has been found out about the attributes."""
    family = minigrid.MiniGridReplay if minigrid.is_minigrid(job.layers[-1]) else Replay
    findings = family.expected(job.layers)
    with watching_generators(job.layers) as restore_generators, _progress(job.title) as show:

        def report(n_states: int, may_have_drawn: bool = bool(job.samples)) -> None:
            if (drawn := restore_generators()) and not may_have_drawn:
                raise Unlistable(
                    f"it draws from a global random generator, {drawn[0]}, not from self.np_random"
                )
            if show(n_states):
                restore_generators()  # loading the progress bar draws from one

        while True:
            search, way_out = Search(job, findings), _BY_FUNCTION if job.seeds else _BY_SEEDS
            try:
                search.begin(family.starts(job, findings))
                report(
                    len(search.states), bool(job.seeds or job.samples)
                )  # a seed may go to a global generator
                way_out = _BY_FUNCTION
                search.run(report)
                report(len(search.states))
                if not job.samples:
                    check_episodes(search)
                return search
            except Changed:
                continue
            except TimeMatters as signal:
                if not findings.clocks:
                    raise Untabulable(
                        f"cannot tabulate {job.title}: its step counter has no fixed stride"
                    ) from None
                findings.time_matters(signal.slot)
            except Unlistable as cause:
                where = "in reset, " * (way_out is _BY_SEEDS)
                raise Untabulable(f"cannot tabulate {job.title}: {where}{cause}. {way_out}") from None


@contextmanager
def _progress(title: str) -> Iterator[Callable[[int], bool]]:
    """Count the states on stderr, once that has taken a while. The function tells when it has begun to."""
    began, bars = time.monotonic(), list[Any]()
    with ExitStack() as stack:

        def show(n_states: int) -> bool:
            if begins := not bars and time.monotonic() - began > _QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import Progress, TextColumn

                text = TextColumn("Tabulating {task.description}: {task.completed:,} states", markup=False)
                bar = Progress(text, console=Console(stderr=True), redirect_stdout=False)
                bars.append((stack.enter_context(bar), bar.add_task(title, total=None)))
            for bar, task in bars:
                bar.update(task, completed=n_states)
            return begins

        yield show


def _outline(base: object) -> Outline | None:
    if isinstance(base, Published):
        mdp = base.world.mdp
        return Outline(mdp.states, mdp.actions, mdp.goals, base.world.board)
    return outline_of(base)


def _places(search: Search, outline: Outline | None) -> list[int] | None:
    """Each state's `s`, if an outline says what that means."""
    if outline is None:
        return None
    places, numbers = [], Numbers(len(outline.states))
    for state in search.states:
        state.replay.attributes.loader(state.arrival.saved)()
        places.append(numbers.find(vars(state.replay.base).get("s")))
    return None if None in places else places  # type: ignore[return-value]


def _given_names(search: Search) -> Names:
    """The names that `state=` has given, in order if they have one."""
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
