"""`Tabulated`: the model of any environment whose code we do not know."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from gridmdp_envs.notebook import progress_console
from gridmdp_envs.sources import minigrid, wrappers
from gridmdp_envs.sources.blackjack import Blackjack, BlackjackReplay
from gridmdp_envs.sources.generators import watching_generators
from gridmdp_envs.sources.painters import OwnPictures
from gridmdp_envs.sources.source import Source, Visit
from gridmdp_envs.sources.tabulation import published
from gridmdp_envs.sources.tabulation.assembly import assemble
from gridmdp_envs.sources.tabulation.attributes import Changed, is_data
from gridmdp_envs.sources.tabulation.branching import Unlistable
from gridmdp_envs.sources.tabulation.checks import check_over_time
from gridmdp_envs.sources.tabulation.clock import TimeMatters
from gridmdp_envs.sources.tabulation.job import Job
from gridmdp_envs.sources.tabulation.replay import Replay, owners_in
from gridmdp_envs.sources.tabulation.search import Search
from gridmdp_envs.world import Published

_QUIET_SECONDS = 1.0
_GLOBAL = "it draws from a global random generator, {}, not from self.np_random"
_BY_FUNCTION = (
    "Make it draw from self.np_random, with finitely many results, or describe it with MDP.from_function"
)
_BY_SEEDS = (
    "If each start leads to finitely many states, list some: use gridmdp_envs.tabulate(env, seeds=range(10))"
    " in place of env, or --reset-seeds 10 in the command"
)


class _Untabulable(ValueError):
    """An environment's random draws cannot be listed."""


class Tabulated(Source):
    """An environment as it really behaves. If it publishes a `P` and follows that, the model is that `P`."""

    def __init__(self, job: Job) -> None:
        claim = published.claim_of(job)
        try:
            search = _checked_search(job)
        except _Untabulable:
            if claim is None:
                raise
            search = _checked_search(replace(job, samples=published.samples_for(claim)))
        self.mdp, self._members, self.board, self.notes = assemble(search, claim)
        self._title, self._start, self.time_limit = job.title, search.states[0], search.time_limit
        self.shows_numbers = all(
            state.arrival.look == number for number, found in enumerate(self._members) for state in found
        )
        if not isinstance(job.layers[-1], Published):  # whose pictures are those of its map
            drawn = [(found or [self._start])[0] for found in self._members]
            self.painter = OwnPictures([(state.replay, state.arrival.saved) for state in drawn], _place)
        self._settings, self._is_confirmed = self._settings_of(job.layers), False

    def visit(self, layers: Sequence[Any], states: Sequence[int], thorough: bool) -> Iterator[Visit]:
        for number in states:
            for state in self._members[number][: None if thorough else 1] or [self._start]:
                state.replay.draws.allowed = False
                shown = state.replay.place(state.arrival)
                yield Visit(number, state.replay.layers, number if self.shows_numbers else shown)

    def locate(self, layers: Sequence[Any]) -> int:
        if not self._is_confirmed:
            self._confirm(layers)
        telling, numbers = self._directory
        description = self._start.replay.describe(owners_in(layers))
        number = numbers.get(tuple(description[index] for index in telling))
        if number is None:
            raise ValueError(f"{self._title} is in a state that its own reset and step do not lead to")
        return number

    def _confirm(self, layers: Sequence[Any]) -> None:
        """An episode that was begun with options may be one of another problem."""
        replay, owners = self._start.replay, owners_in(layers)
        for label, copy in replay.owners if not replay.pieces else ():
            owner = dict(owners)[label]
            ours, theirs = (dict(replay.settings(label, one, ())) for one in (copy, owner))  # type: ignore[call-overload]
            for name in sorted(ours.keys() & theirs.keys() - {"render_mode", "update_running_mean"}):
                if is_data(vars(owner)[name]) and ours[name] != theirs[name]:
                    raise ValueError(
                        f"the attribute {name} of {self._title} is not what a reset without options makes it,"
                        " so this episode is one of another problem. Pass those options in a wrapper's reset"
                    )
        self._is_confirmed = True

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

    def _settings_of(self, layers: Sequence[Any]) -> list[Any]:
        """The classes of an environment's layers, and all that they hold but the state."""
        replay, owners = self._start.replay, owners_in(layers)
        labels, fixed = dict(replay.owners), {id(owner) for _, owner in owners}
        return [
            (type(one), replay.settings(label, one, fixed) if label in labels else wrappers.time_limit([one]))
            for label, one in owners
        ]


def _place(drawn: list[tuple[Replay, Any]], state: int) -> Any:
    replay, saved = drawn[state]
    replay.attributes.loader(saved)()
    replay.attributes.stop_clocks()
    replay.draws.allowed = True
    return replay.env


def _checked_search(job: Job, checks: bool = True) -> Search:
    """A search that real episodes agree with. It starts again whenever it learns more of the attributes."""
    family, failure = _family(job), f"cannot tabulate {job.title}: "
    findings = family.expected(job.layers)
    with watching_generators(job.layers) as restore_generators, _progress(job.title) as show:

        def report(n_states: int) -> None:
            if (drawn := restore_generators()) and not job.samples:
                raise Unlistable(_GLOBAL.format(next(iter(drawn))))
            if show(n_states):
                restore_generators()  # loading the progress bar draws from one

        while True:
            search, way_out = Search(job, findings), _BY_FUNCTION if job.seeds else _BY_SEEDS
            restore_generators()
            try:
                search.begin(family.starts(job, findings))
                way_out = _BY_FUNCTION
                if job.seeds and (drawn := restore_generators()):
                    # If the seed goes to a global generator, two rounds leave that as one does.
                    family.starts(replace(job, seeds=[*job.seeds] * 2), findings)
                    if restore_generators() != drawn and not job.samples:
                        raise Unlistable(_GLOBAL.format(next(iter(drawn))))
                search.run(report)
                report(len(search.states))
                if checks and not job.samples:
                    check_over_time(search, partial(_checked_search, checks=False))
                return search
            except Changed:
                continue
            except TimeMatters as signal:
                if not findings.clocks:
                    raise _Untabulable(f"{failure}its step counter has no fixed stride") from None
                findings.time_matters(signal.slot)
            except Unlistable as cause:
                where = "in reset, " * (way_out is _BY_SEEDS)
                way_out = minigrid.reseeding_advice(job.layers) or way_out
                raise _Untabulable(f"{failure}{where}{cause}. {way_out}") from None


def _family(job: Job) -> type[Replay]:
    if minigrid.is_minigrid(job.layers[-1]):
        return minigrid.MiniGridReplay
    return BlackjackReplay if Blackjack.reads(job.layers[-1]) and not (job.seeds or job.state) else Replay


@contextmanager
def _progress(title: str) -> Iterator[Callable[[int], bool]]:
    """Count the states on stderr, once that has taken a while. The function tells when it has begun to."""
    began, bars = time.monotonic(), list[Any]()
    with ExitStack() as stack:

        def show(n_states: int) -> bool:
            if begins := not bars and time.monotonic() - began > _QUIET_SECONDS:
                from rich.progress import Progress, TextColumn

                text = TextColumn("Tabulating {task.description}: {task.completed:,} states", markup=False)
                bar = Progress(text, console=progress_console(), redirect_stdout=False)
                bars.append((stack.enter_context(bar), bar.add_task(title, total=None)))
            for bar, task in bars:
                bar.update(task, completed=n_states)
            return begins

        yield show
