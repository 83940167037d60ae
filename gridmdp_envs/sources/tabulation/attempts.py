"""Running a search to its end: it starts again whenever more has been found out about the attributes."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from gridmdp_envs.notebook import progress_console
from gridmdp_envs.sources import minigrid
from gridmdp_envs.sources.blackjack import Blackjack, BlackjackReplay
from gridmdp_envs.sources.generators import watching_generators
from gridmdp_envs.sources.tabulation.ageing import check_over_time
from gridmdp_envs.sources.tabulation.attributes import Changed
from gridmdp_envs.sources.tabulation.clock import TimeMatters
from gridmdp_envs.sources.tabulation.draws import Unlistable
from gridmdp_envs.sources.tabulation.replay import Job, Replay
from gridmdp_envs.sources.tabulation.search import Search

_QUIET_SECONDS = 1.0
_GLOBAL = "it draws from a global random generator, {}, not from self.np_random"
_BY_FUNCTION = (
    "Make it draw from self.np_random, with finitely many results, or describe it with MDP.from_function"
)
_BY_SEEDS = (
    "If each start leads to finitely many states, list some: gridmdp_envs.tabulate(env, seeds=range(10)),"
    " or --reset-seeds 10 in the command"
)


class Untabulable(ValueError):
    """An environment's random draws cannot be listed."""


def checked_search(job: Job, checks: bool = True) -> Search:
    """A finished search that real episodes agree with."""
    family = _family(job)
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
                    check_over_time(search, partial(checked_search, checks=False))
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
