"""Breadth-first search over the states of a running environment."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sized
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from gridmdp_envs.model.names import quoted
from gridmdp_envs.sources.tabulation.attributes import Findings
from gridmdp_envs.sources.tabulation.job import Job
from gridmdp_envs.sources.tabulation.replay import Arrival, Refusal, Replay

MAX_STATES = 200_000  # by default, from each private copy
_MAX_STATES_IN_ALL = 2_000_000
MAX_RECORDED_BYTES = 2 * 2**30
_LONGEST_LOG = 200  # a list that has grown by this much, an entry a step, is taken for a log
_MANY_VALUES = 256
_NAMESAKES_CHECKED = 5000  # for each attribute that `state=` leaves out
_WAY_OUT = "If it has no effect on what happens, leave it out by naming each state: tabulate(env, state=...)"


class Outcome(NamedTuple):
    """One entry of a row."""

    probability: float
    next_state: int
    reward: float
    terminated: bool
    truncated: bool
    decay: float


Row: TypeAlias = list[Outcome] | Exception


@dataclass(slots=True)
class State:
    """How a state was first reached; and, if episodes go on from it, each action's outcomes or its error."""

    replay: Replay
    arrival: Arrival
    depth: int
    queued: bool = False
    rows: list[Row] | None = None


class Search:
    """Every state that an episode can reach.

    Attributes:
        states: In the order of their discovery.
        initial: The probability of each start.
        seed_of: The first seed that gives each start, if there are seeds.
        time_limit: After how many steps every episode is truncated, or `None`.
        timed: Whether the time is part of the state, and the states at the limit have no rows.
    """

    def __init__(self, job: Job, findings: Findings) -> None:
        self.job, self.findings = job, findings
        self.states: list[State] = []
        self.initial: dict[int, float] = {}
        self.seed_of: dict[int, int] = {}
        self.time_limit, self.timed = job.time_limit, False
        self._numbers: dict[Replay, dict[Hashable, int]] = {}
        self._looks: dict[Hashable, Arrival] = {}
        self._queue: list[int] = []
        self._namesakes: list[tuple[int, Arrival]] = []
        self._compared: set[Hashable] = set()
        self._budgets = Counter[int]()
        self._bytes, self._next_review, self._variety = 0, 2048, list[int]()

    def begin(self, starts: Iterable[tuple[float, Replay, Arrival]]) -> None:
        """Enter the starts."""
        for probability, replay, arrival in starts:
            number = self._enter(replay, arrival, 0)
            if arrival.seed is not None:
                self.seed_of.setdefault(number, arrival.seed)
            self.initial[number] = self.initial.get(number, 0.0) + probability

    def run(self, report: Callable[[int], None]) -> None:
        """Visit all that the starts lead to. `report` hears now and then how many states there are."""
        for visited, number in enumerate(self._queue):
            state = self.states[number]
            if self.findings.counters and state.depth == self.job.time_limit:
                self.timed = True
                continue
            state.rows = self._rows(state, state.arrival)
            if not visited % 64:
                self._review(state)
                report(len(self.states))
        for number, arrival in self._namesakes:
            self._compare_namesakes(self.states[number], arrival)
        for replay in self._numbers:
            replay.finish()
        self._settle_time_limit()

    def _rows(self, state: State, arrival: Arrival) -> list[Row]:
        replay, rows = state.replay, list[Row]()
        load = replay.attributes.loader(arrival.saved)
        for action in self.job.actions:
            try:
                branches = replay.outcomes(load, action)
            except Refusal:
                raise
            except Exception as error:  # perhaps the action is not to be taken here
                replay.explain(error)
                rows.append(error)
                continue
            merged: dict[tuple[int, float, bool, bool, float], float] = {}
            for probability, to in branches:
                number = self._enter(replay, to, state.depth + 1)
                key = number, to.reward, to.terminated, to.truncated, to.decay
                merged[key] = merged.get(key, 0.0) + probability
                if self.findings.counters and not (to.terminated or to.truncated):
                    self._check_counters(replay, arrival, to)
            rows.append([Outcome(probability, *key) for key, probability in merged.items()])
        return rows

    def _enter(self, replay: Replay, arrival: Arrival, depth: int) -> int:
        """The number of the state that `arrival` is in."""
        numbers, named = self._numbers.setdefault(replay, {}), self.job.state is not None
        key = arrival.name if named else arrival.key, arrival.look, arrival.won
        if (number := numbers.get(key)) is None:
            self._share_observation(arrival)
            number = numbers[key[0], arrival.look, arrival.won] = len(self.states)
            self.states.append(State(replay, arrival, depth))
            most = self.job.max_states
            if number == (most or _MAX_STATES_IN_ALL) or (not most and len(numbers) > MAX_STATES):
                raise self._too_many(replay, number if most or len(numbers) <= MAX_STATES else MAX_STATES)
        state = self.states[number]
        if arrival.terminated or arrival.truncated:
            return number
        if not state.queued:
            self._share_observation(arrival)
            state.arrival, state.depth, state.queued = arrival, depth, True
            self._queue.append(number)
        elif named:
            self._note_namesake(number, arrival)
        return number

    def _share_observation(self, arrival: Arrival) -> None:
        first = self._looks.setdefault(arrival.look, arrival)
        arrival.look, arrival.observation = first.look, first.observation
        self._bytes += 2 * getattr(first.observation, "nbytes", 0) * (first is arrival)
        if self._bytes > MAX_RECORDED_BYTES:
            raise ValueError(f"the observations of {self.job.title} take over the limit of 2 GiB")

    def _check_counters(self, replay: Replay, before: Arrival, after: Arrival) -> None:
        """A counter that skips a step does not tell the time."""
        for slot, old, new in zip(replay.attributes.slots, before.saved, after.saved, strict=True):
            stride = self.findings.counters.get(slot)
            if stride is not None and not (type(old) is type(new) is int and new - old == stride):
                del self.findings.counters[slot]

    def _settle_time_limit(self) -> None:
        limits = {replay.limit for replay in self._numbers} - {None}
        if len(limits) > 1:
            raise ValueError(
                f"the time limit of {self.job.title} differs from start to start: tabulate one seed at a time"
            )
        acting = [state for state in self.states if state.rows is not None]
        cuts = {
            (state.depth + 1, outcome.truncated)
            for state in (acting if self.findings.counters else ())
            for row in state.rows or ()
            if isinstance(row, list)
            for outcome in row
            if not outcome.terminated
        }
        last = max(cuts, default=(0, False))[0]
        if {cut for cut in cuts if cut[1] or cut[0] == last} == {(last, True)}:
            limits, self.timed = {*limits, last}, True
        limit = min(limit or math.inf for limit in (*limits, self.job.time_limit))
        self.time_limit = None if limit == math.inf else int(limit)

    def _note_namesake(self, number: int, arrival: Arrival) -> None:
        """Keep a state of a known name for checking, if it has a value that is new for that name."""
        known, is_new = self.states[number].arrival.key, False
        for slot, value in enumerate(arrival.key):
            has_room = self._budgets[slot] < _NAMESAKES_CHECKED + len(self.states)
            if has_room and value != known[slot] and (number, slot, hash(value)) not in self._compared:
                self._compared.add((number, slot, hash(value)))
                self._budgets[slot] += 1
                is_new = True
        if is_new:
            self._namesakes.append((number, arrival))

    def _compare_namesakes(self, state: State, arrival: Arrival) -> None:
        if state.rows is None:
            return
        for action, one, other in zip(self.job.actions, state.rows, self._rows(state, arrival), strict=True):
            if rounded(one) != rounded(other):
                values = zip(state.replay.attributes.slots, arrival.key, state.arrival.key, strict=True)
                differ = [slot.name for slot, mine, theirs in values if mine != theirs]
                raise Refusal(
                    f"state= gives the name {quoted(arrival.name)} to states in which action {action} has"
                    f" different results. They differ in {', '.join(differ)}: add what matters to the name"
                )

    def _review(self, state: State) -> None:
        """Refuse, long before the limit on states, an attribute that seems to grow without end."""
        if self.job.state is not None:
            return
        slots, title = state.replay.attributes.slots, self.job.title
        for slot, now, first in zip(slots, state.arrival.saved, self.states[0].arrival.saved, strict=False):
            grown = len(now) - len(first) if _has_length(now) and _has_length(first) else 0
            if grown >= max(_LONGEST_LOG, state.depth):
                raise ValueError(f"the attribute {slot.name} of {title} grows without end. {_WAY_OUT}")
        if self.job.max_states or len(self._numbers) > 1 or len(self.states) < self._next_review:
            return
        # One attribute goes on taking new values, while all else, the observation too, only repeats itself.
        self._next_review *= 2
        keys = [(*found.arrival.key, found.arrival.look) for found in self.states]
        before = self._variety
        self._variety = [len({key[:i] + key[i + 1 :] for key in keys}) for i in range(len(slots))]
        for index, (slot, then, now) in enumerate(zip(slots, before, self._variety, strict=False)):
            count = len({key[index] for key in keys})
            if count > len(keys) / 2 and _is_real(keys[-1][index]):
                raise ValueError(
                    f"the attribute {slot.name} of {title} seems to be continuous: it has taken"
                    f" {count:,} real values so far. Only finitely many states have an exact table; to search"
                    " on, pass max_states="
                )
            if then == now and count > _MANY_VALUES and slot not in self.findings.counters:
                raise ValueError(
                    f"the attribute {slot.name} of {title} seems to grow without end: it has taken"
                    f" {count:,} values so far. {_WAY_OUT}; to search on, pass max_states="
                )

    def _too_many(self, replay: Replay, limit: int) -> ValueError:
        arrivals = [state.arrival for state in self.states if state.replay is replay]
        counts = [len(set(column)) for column in zip(*(arrival.key for arrival in arrivals), strict=True)]
        message = f"{self.job.title} has over {limit:,} states: if they are finite, pass a larger max_states="
        if not counts or self.job.state is not None or replay.pieces:
            return ValueError(f"{message} to tabulate")
        index = int(np.argmax(counts))
        return ValueError(
            f"{message} to tabulate. Its attribute {replay.attributes.slots[index].name} alone has taken"
            f" {counts[index]:,} values. {_WAY_OUT}"
        )


def rounded(row: Row) -> object:
    """`row`, to be compared with another whose probabilities have been added up in another order."""
    if isinstance(row, Exception):
        return None
    return frozenset((float(f"{outcome.probability:.12g}"), *outcome[1:]) for outcome in row)


def _is_real(value: object) -> bool:
    """Whether `value` is or holds a number with many digits after the point."""
    if isinstance(value, tuple):
        return any(map(_is_real, value))
    return isinstance(value, float | np.floating) and round(float(value), 6) != value


def _has_length(value: object) -> bool:
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0
