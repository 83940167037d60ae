"""`Tabulated`: the model of any environment whose code we do not know."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.painters import OwnPictures
from gridmdp_envs.sources.source import Source, Visit
from gridmdp_envs.sources.tabulation import published
from gridmdp_envs.sources.tabulation.assembly import assemble
from gridmdp_envs.sources.tabulation.attempts import Untabulable, checked_search
from gridmdp_envs.sources.tabulation.attributes import is_data
from gridmdp_envs.sources.tabulation.replay import Job, Replay, owners_in
from gridmdp_envs.world import Published


class Tabulated(Source):
    """An environment as it really behaves. If it publishes a `P` and follows that, the model is that `P`."""

    def __init__(self, job: Job, initial: Any = None) -> None:
        claim = published.claim_of(job)
        try:
            search = checked_search(job)
        except Untabulable:
            if claim is None:
                raise
            search = checked_search(replace(job, samples=published.samples_for(claim)))
        self.mdp, self._members, self.board, self.notes = assemble(search, claim, initial)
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
            (
                type(owner),
                replay.settings(label, owner, fixed) if label in labels else wrappers.time_limit([owner]),
            )
            for label, owner in owners
        ]


def _place(drawn: list[tuple[Replay, Any]], state: int) -> Any:
    replay, saved = drawn[state]
    replay.attributes.loader(saved)()
    replay.attributes.stop_clocks()
    replay.draws.allowed = True
    return replay.env
