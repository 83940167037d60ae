"""From the many ways to name problems and learners to one checked `Pairing` for each pair."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import gymnasium as gym
from gymnasium.vector import VectorEnv

from gridmdp_envs.model import MDP
from gridmdp_envs.sources.adapter import Adapter
from planners.learners.curves import Trial
from planners.learners.experiments.arrays import digest
from planners.learners.experiments.own import OwnLearner, private_copy, run_own
from planners.learners.experiments.workers import WithModules
from planners.learners.loop import Stop
from planners.learners.rule import Setting
from planners.learners.settings import Baseline
from planners.learners.task import Task, spec_of
from planners.learners.training import run_baseline
from planners.solvers.policies import greedy
from planners.solvers.problem import Problem, adapt

_ONE_PROBLEM = (str, MDP, gym.Env, VectorEnv, Adapter)
_Item = TypeVar("_Item")
Learner: TypeAlias = str | tuple[str, Mapping[str, Setting]] | OwnLearner
Several: TypeAlias = _Item | Iterable[_Item] | Mapping[str, _Item]


class Pairing(NamedTuple):
    """One learner on one problem. `run(seed, stop)` can be sent to another process or machine."""

    settings: str
    run: Callable[[int, Stop], Trial]
    compiled: bool
    table_size: int


def named_problems(problems: Several[Problem | str]) -> dict[str, Adapter]:
    """Each problem under its name, with ids made into environments."""
    named = _named("problem", [problems] if isinstance(problems, _ONE_PROBLEM) else problems, _problem_name)
    made = {name: _problem(problem) for name, problem in named.items()}
    return {name: adapt(problem) for name, problem in made.items()}


def named_learners(learners: Several[Learner]) -> dict[str, object]:
    """Each learner under its name."""
    single = isinstance(learners, str) or callable(learners) or _built_in(learners) is not None
    return _named("learner", [learners] if single else learners, _learner_name)


def set_up(problem: Adapter, task: Task, learner: object, batched: bool) -> Pairing:
    """Check `learner`, and set it up for `problem`."""
    where = f"{task.description} model={digest(*task.mdp.outcomes, task.mdp.initial, task.mdp.reward_decay)}"
    if built_in := _built_in(learner):
        baseline = Baseline(*built_in, spec_of(task.mdp, task.horizon), task.budget.length)
        run = partial(_run_built_in, task, baseline)
        return Pairing(f"{baseline.description} {where}", run, True, baseline.table_size)
    if not callable(learner):
        raise TypeError(
            f"a learner is a name, a (name, settings) pair or a generator function, not {learner!r}"
        )
    try:
        inspect.signature(learner).bind("env", "seed")
    except TypeError as error:
        raise TypeError(f"the learner {_learner_name(learner)} must take (env, seed): {error}") from None
    if problem.env is not None and task.horizon != problem.time_limit:
        raise ValueError(
            f"{_learner_name(learner)} steps the environment itself, whose time limit is not"
            f" horizon={task.horizon}: pass max_episode_steps={task.horizon} to gym.make instead"
        )
    env = problem.env or gym.make("GridMDP-Tabular-v0", mdp=task.mdp, max_episode_steps=task.horizon)
    view = digest(str(env), str(env.observation_space))
    settings = f"learner={_learner_name(learner)} {where} view={view}"
    run = partial(run_own, task, private_copy(env), learner, batched)
    return Pairing(settings, WithModules(run), False, task.mdp.R.size)


def _run_built_in(task: Task, baseline: Baseline, seed: int, stop: Stop) -> Trial:
    run = run_baseline(task, baseline, seed, stop)
    return run._replace(final=greedy(run.final))


def _named(kind: str, items: object, name_of: Callable[[object], str]) -> dict[str, object]:
    if not isinstance(items, Iterable):
        raise TypeError(
            f"{kind}s must be one {kind}, a list of them or a dict of them by name, not {items!r}"
        )
    named: dict[str, object] = {}
    for name, item in items.items() if isinstance(items, Mapping) else ((name_of(i), i) for i in items):
        if not isinstance(name, str) or not name:
            raise TypeError(f"the name of a {kind} must be a string that is not empty, not {name!r}")
        if name in named:
            raise ValueError(f"two {kind}s are called {name!r}: pass a dict that gives each its own name")
        named[name] = item
    if not named:
        raise ValueError(f"there are no {kind}s")
    return named


def _problem(problem: object) -> Problem:
    if not isinstance(problem, _ONE_PROBLEM):
        raise TypeError(f"a problem is an id, an environment or an MDP, not {problem!r}")
    if not isinstance(problem, str):
        return problem
    try:
        return gym.make(problem)
    except gym.error.Error as error:
        raise ValueError(f"cannot make the problem {problem!r}: {error}") from None


def _problem_name(problem: object) -> str:
    spec = getattr(problem, "spec", None)
    return problem if isinstance(problem, str) else spec.id if spec else type(problem).__name__


def _built_in(learner: object) -> tuple[str, Mapping[str, Setting]] | None:
    match learner:
        case str():
            return learner, {}
        case (str() as name, Mapping() as settings):
            return name, settings
    return None


def _learner_name(learner: object) -> str:
    if isinstance(learner, partial):
        name, settings = _learner_name(learner.func), dict(learner.keywords)
    elif built_in := _built_in(learner):
        name, settings = built_in[0], dict(built_in[1])
    else:
        return str(getattr(learner, "__name__", type(learner).__name__))
    words = (f"{key}={getattr(value, '__name__', value)}" for key, value in settings.items())
    listed = re.sub(r" at 0x\w+", "", ", ".join(words))  # an address would differ in the next process
    return f"{name}({listed})" if settings else name
