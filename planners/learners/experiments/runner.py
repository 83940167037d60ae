"""`experiment`: problems x learners x seeds, on every core or on a cluster."""

import os
import traceback
from collections.abc import Generator, Mapping
from contextlib import closing, nullcontext
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import joblib
from joblib.parallel import get_active_backend
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from gridmdp_envs.notebook import progress_console
from planners.learners.curves import Trial
from planners.learners.experiments.lineup import (
    Learner,
    Pairing,
    Several,
    named_learners,
    named_problems,
    set_up,
)
from planners.learners.experiments.results import Results
from planners.learners.experiments.store import Series, Store
from planners.learners.experiments.tables import Pair
from planners.learners.experiments.workers import pool_options
from planners.learners.loop import Stop
from planners.learners.task import Budget, Seeds, Task, episode_limit, seed_list
from planners.scoring.optimum import warn_if_goal_unreachable
from planners.solvers.problem import Problem

_RUNS_PER_WORKER = 4  # in one round, on a backend that returns nothing until a round is over


class _Job(NamedTuple):
    pair: Pair
    seed: int


class ExperimentError(RuntimeError):
    """Some runs of an experiment failed. All the others were finished and kept.

    Attributes:
        results: The finished runs.
        failures: A traceback for each `(problem, learner, seed)` that failed.
        folder: Where the finished runs are; pass it as `folder=` to go on.
    """

    results: Results
    failures: dict[tuple[str, str, int], str]
    folder: Path


def experiment(
    problems: Several[Problem | str],
    learners: Several[Learner],
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: Seeds,
    gamma: float | Mapping[str, float] | None = None,
    checkpoints: int = 100,
    horizon: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
    batched: bool = False,
) -> Results:
    """Run every learner on every problem with every seed, and record exact regret as they learn.

    It uses every core, or whatever `joblib.parallel_config` sets, such as a Dask or Ray cluster. The
    results are the same on any backend. Each run of your own learner gets a seeded copy of the
    environment, with its wrappers; a vector environment must be native or `"sync"`. The limits are those
    of `train`, and the 2 GiB count all the runs together.

    Args:
        problems: An id, environment or `MDP`; a list of them; or a dict of them by name.
        learners: Likewise. Each is the name of a built-in learner, a pair `(name, settings)` with the
            settings of `train`, or a generator function `learner(env, seed)` that steps `env` and yields
            any agent that `score` takes. At a checkpoint the agent yielded last is scored (before the
            first, a uniformly random one), and when its budget is spent the learner is stopped.
        steps: Environment steps for each run. A learner of yours that returns earlier keeps its last agent.
        episodes: Episodes for each run, in place of `steps`. To return earlier is an error.
        seeds: A count, for seeds 0, 1, ...; or the seeds themselves.
        checkpoints: How often the policy is scored, at even intervals.
        gamma: The discount of every problem, or of some by name, in place of their own.
        horizon: As in `train`. Your own learners step the environment itself, so they keep its time limit.
        folder: Where each run is kept as it finishes. A built-in learner's runs that are found there,
            with the same model, budget, settings, seed and release, are not run again. No stored run is
            ever replaced. By default it is a temporary folder, which is removed on success and otherwise
            named in the error.
        resume: Say that your own learners are unchanged since the last call with this `folder`, so that
            its runs of them are used too. Otherwise they run again, and are kept beside the old runs.
        progress: Whether to show a progress bar on stderr.
        batched: As for `score`, of the callables that your own learners yield.

    Raises:
        ExperimentError: After the other runs have finished, if any failed.
    """
    if resume and folder is None:
        raise ValueError("resume=True needs the folder= that holds the runs")
    contestants, chosen = named_learners(learners), seed_list(seeds)
    budget = Budget.of(steps, episodes, checkpoints)
    by_name = named_problems(problems)
    gammas = gamma if isinstance(gamma, Mapping) else dict.fromkeys(by_name, gamma)
    if unknown := [name for name in gammas if name not in by_name]:
        raise ValueError(f"gamma names {unknown[0]!r}, which is not among the problems {list(by_name)}")
    models = {name: problem.mdp(gammas.get(name)) for name, problem in by_name.items()}
    pairings: dict[Pair, Pairing] = {}
    for name, problem in by_name.items():
        limit = episode_limit(problem, horizon)
        warn_if_goal_unreachable(models[name], limit)
        task = Task.of(models[name], limit, budget)
        pairings |= {
            (name, label): set_up(problem, task, learner, batched) for label, learner in contestants.items()
        }
    budget.check_size(len(chosen) * len(pairings), len(chosen) * sum(p.table_size for p in pairings.values()))

    store = Store(folder)
    series = {pair: store.series(pair, p.settings, p.compiled, resume) for pair, p in pairings.items()}
    jobs = [_Job(pair, seed) for seed, pair in product(chosen, pairings)]
    finished = {job: run for job in jobs if (run := series[job.pair].get(job.seed))}
    failures: dict[tuple[str, str, int], str] = {}
    columns = "Runs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=progress_console(), redirect_stdout=False)
    runs = bar.add_task("", total=len(jobs), completed=len(finished))
    try:
        with (
            bar if progress else nullcontext(),
            closing(_in_parallel([job for job in jobs if job not in finished], pairings)) as outcomes,
        ):
            if progress:
                bar.console.show_cursor()  # or a process that is killed would leave it hidden
            for job, outcome in outcomes:
                if isinstance(outcome, str):
                    failures[*job.pair, job.seed] = outcome
                else:
                    series[job.pair].put(job.seed, outcome)
                    finished[job] = outcome
                bar.advance(runs)
        if failures:
            raise _failure(failures, _results(series, chosen, finished), store.folder)
    except BaseException as error:
        if finished:
            how = f"folder={str(store.folder)!r} (--folder)"
            if not all(pairing.compiled for pairing in pairings.values()):
                how += ", and with resume=True if your learners are unchanged"
            error.add_note(f"{len(finished)} of {len(jobs)} runs are kept: resume with {how}")
        else:
            store.discard_if_temporary()
        raise
    results = _results(series, chosen, finished)
    store.discard_if_temporary()
    return results


def _in_parallel(
    jobs: list[_Job], pairings: Mapping[Pair, Pairing]
) -> Generator[tuple[_Job, Trial | str], None, None]:
    """Each job with its run or its traceback, as soon as the backend hands it back."""
    # The compiled loop releases the GIL, so it is spared the start-up of processes.
    all_compiled = all(pairings[job.pair].compiled for job in jobs)
    prefer: Literal["threads"] | None = "threads" if all_compiled else None
    backend, n_jobs = get_active_backend(prefer)[0], get_active_backend()[1] or -1
    streams, stop = backend.supports_return_generator, Stop()
    round_size = max(1, len(jobs)) if streams else _RUNS_PER_WORKER * joblib.effective_n_jobs(n_jobs)
    options = pool_options(backend) | {"return_as": "generator_unordered" if streams else "list"}
    try:
        for first in range(0, len(jobs), round_size):
            yield from joblib.Parallel(n_jobs, prefer=prefer, batch_size=1, **options)(
                joblib.delayed(_attempt)(job, pairings[job.pair], stop)
                for job in jobs[first : first + round_size]
            )
    finally:
        stop.requested = True


def _attempt(job: _Job, pairing: Pairing, stop: Stop) -> tuple[_Job, Trial | str]:
    try:
        return job, pairing.run(job.seed, stop)
    except Exception:
        return job, traceback.format_exc()


def _results(series: Mapping[Pair, Series], seeds: list[int], finished: Mapping[_Job, Trial]) -> Results:
    curves, policies = {}, {}
    for pair in series:
        if runs := {seed: finished[job] for seed in seeds if (job := _Job(pair, seed)) in finished}:
            curves[pair], policies[pair] = series[pair].joined(runs)
    return Results(curves, policies)


def _failure(failures: dict[tuple[str, str, int], str], results: Results, folder: Path) -> ExperimentError:
    (problem, learner, seed), trace = min(failures.items())
    error = ExperimentError(
        f"{len(failures)} of the runs failed, such as {learner!r} on {problem!r} with seed {seed}:\n\n{trace}"
    )
    error.results, error.failures, error.folder = results, failures, folder
    return error
