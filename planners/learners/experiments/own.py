"""Running the user's own learner: a generator that steps a real environment and yields its agent.

The environment keeps the accounts, so the learner needs to know nothing of budgets or checkpoints. Just
before a step that would pass a checkpoint, the agent yielded last is scored; after the last one, `step`
raises through the learner to end it.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.wrappers import Autoreset
from numpy.typing import NDArray

from gridmdp_envs.sampling import independent_seed
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.copies import copy_of
from gridmdp_envs.sources.wrappers import layers_of
from planners.learners.curves import Trial
from planners.learners.loop import Stop
from planners.learners.task import Task
from planners.scoring.agents import Agent, Behaviour, adapt_for, agent_policy, marked, uniform_table
from planners.solvers.problem import adapt

AnyEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv
OwnLearner: TypeAlias = Callable[[Any, int], Iterator[Agent]]
"""`learner(env, seed)`, a generator of agents."""

_MOST_IDLE_YIELDS = 100_000
_FOR_OUTCOMES, _FOR_ACTIONS = range(2)


class _BudgetSpent(BaseException):
    """Not an `Exception`, so that the learner's own error handling lets it through."""


class _Referee:
    """Counts what the learner does, and scores its latest agent at each checkpoint."""

    def __init__(self, task: Task, problem: Adapter, stop: Stop) -> None:
        self._task, self.problem, self._stop = task, problem, stop
        self._due: list[int] = task.budget.checkpoints[::-1].tolist()
        self._by_episode = task.budget.unit == "episodes"
        self.agent: Agent | None = None
        self.gaps, self.first_action = task.gaps, problem.first_action
        self.steps, self.reward, self.episodes, self.lost = 0, 0.0, 0, 0.0
        self.run = Trial.blank(len(self._due), task.budget.episodes)

    def admit(self, steps: int) -> None:
        """Let the learner take `steps` more steps at once, if the budget allows."""
        self._stop.check()
        self._score_before(self.episodes + 1 if self._by_episode else self.steps + steps)
        if not self._due:
            raise _BudgetSpent
        self.steps += steps

    def end_episode(self, earned: float, length: int) -> None:
        """Count an episode that was terminated or truncated."""
        if self.episodes < len(self.run.returns):
            self.run.returns[self.episodes], self.run.lengths[self.episodes] = earned, length
        self.episodes += 1

    def finish(self) -> Trial:
        """The whole run. A learner that ends before its steps are spent keeps its last agent."""
        if self.episodes < len(self.run.returns):
            raise ValueError(
                f"the learner ended after {self.episodes:,} of {len(self.run.returns):,} episodes"
            )
        self._score_before(np.inf)
        return self.run

    def _score_before(self, count: float) -> None:
        """Record the present agent at each checkpoint that is left before `count`."""
        if not self._due or count <= self._due[-1]:
            return
        problem, task = self._as_seen()
        policy = (
            Behaviour(uniform_table(task.mdp))
            if self.agent is None
            else agent_policy(problem, task.mdp, self.agent)
        )
        regret = task.regret(policy)
        while self._due and self._due[-1] < count:
            index, due = -len(self._due), self._due.pop()
            steps, episodes = (self.steps, due) if self._by_episode else (due, self.episodes)
            self.run.record(index, steps, regret, self.reward, episodes, self.lost)
        if not self._due:
            by_step = [policy.at(step) for step in range(len(policy.plan))]
            self.run = self.run._replace(final=np.array(by_step or policy.table))

    def _as_seen(self) -> tuple[Adapter, Task]:
        """The problem whose states hold all that the agent reads, such as a stack of frames or the time."""
        seen = adapt_for(self.problem, self.agent)
        if seen is self.problem:
            return seen, self._task
        if not seen.is_current():  # running statistics went into its table, and have moved
            assert self.problem.env is not None
            seen = adapt_for(self.problem.env, self.agent)
        return seen, replace(self._task, mdp=seen.mdp(self._task.mdp.gamma), horizon=seen.time_limit)


class _Counted(gym.Wrapper[Any, Any, Any, Any]):
    keeps_model = True

    def __init__(self, env: gym.Env[Any, Any], referee: _Referee) -> None:
        super().__init__(env)
        self._referee, self._time, self._earned, self._resetting = referee, 0, 0.0, False
        self._resets_in_step = any(isinstance(layer, Autoreset) for layer in layers_of(env))

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._time, self._earned, self._resetting = 0, 0.0, False
        return self.env.reset(seed=_unshared(seed, _FOR_OUTCOMES), options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        referee = self._referee
        referee.admit(not self._resetting)
        if self._resetting:
            self._resetting = False
            return self.env.step(action)
        state, gaps = referee.problem.state(), referee.gaps
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        number = int(np.asarray(action).item()) - referee.first_action
        referee.lost += gaps.item(min(self._time, len(gaps) - 1), state, number)
        referee.reward += float(reward)
        self._time, self._earned = self._time + 1, self._earned + float(reward)
        if terminated or truncated:
            referee.end_episode(self._earned, self._time)
            self._time, self._earned, self._resetting = 0, 0.0, self._resets_in_step
        return result


class _CountedVector(VectorWrapper):
    keeps_model = True

    def __init__(self, env: VectorEnv, referee: _Referee) -> None:
        super().__init__(env)
        self._referee = referee
        # In this mode a member spends the call after its episode's end on a reset, which is no step.
        mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._resets_in_step = mode == AutoresetMode.NEXT_STEP
        self._resetting = np.zeros(env.num_envs, bool)
        self._times, self._earned = np.zeros(env.num_envs, np.int64), np.zeros(env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        members = (options or {}).get("reset_mask", ...)
        self._resetting[members], self._times[members], self._earned[members] = False, 0, 0.0
        return self.env.reset(seed=_unshared(seed, _FOR_OUTCOMES), options=options)

    def step(self, actions: Any) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        referee, acting = self._referee, ~self._resetting
        referee.admit(int(acting.sum()))
        states, gaps = referee.problem.state()[acting], referee.gaps
        _, rewards, terminated, truncated, _ = result = self.env.step(actions)
        numbers = np.asarray(actions).ravel()[acting].astype(np.intp) - referee.first_action
        referee.lost += float(gaps[np.minimum(self._times[acting], len(gaps) - 1), states, numbers].sum())
        referee.reward += float(rewards.sum())
        self._times += acting
        self._earned += rewards
        ended = terminated | truncated
        for earned, length in zip(self._earned[ended].tolist(), self._times[ended].tolist(), strict=True):
            referee.end_episode(earned, length)
        self._times[ended], self._earned[ended], self._resetting = 0, 0.0, ended & self._resets_in_step
        return result


def _unshared(seed: Any, purpose: int) -> Any:
    """A seed, or a list of them, whose numbers no generator that the learner makes from `seed` will draw."""
    if np.iterable(seed):
        return [_unshared(one, purpose) for one in seed]
    return None if seed is None else int(independent_seed(seed).generate_state(2)[purpose])


def _seed_actions(space: gym.Space[Any], seed: Any = None) -> object:
    return type(space).seed(space, _unshared(seed, _FOR_ACTIONS))


def private_copy(env: AnyEnv) -> AnyEnv:
    """A copy that can be stepped without touching `env`."""
    if isinstance(env.unwrapped, AsyncVectorEnv):
        raise ValueError(
            "each run needs its own copy of the environment, and an async one cannot be copied:"
            ' use vectorization_mode="sync", or the default. The runs are in parallel already'
        )
    return copy_of(env)


def run_own(task: Task, template: AnyEnv, learner: OwnLearner, batched: bool, seed: int, stop: Stop) -> Trial:
    """One seed, on a seeded copy of `template`, ending with its policy."""
    with closing(private_copy(template)) as env:
        referee = _Referee(task, adapt(env), stop)  # of the copy, whose wrappers may keep running statistics
        counted = _CountedVector(env, referee) if isinstance(env, VectorEnv) else _Counted(env, referee)
        counted.reset(seed=seed)
        actions = counted.action_space = deepcopy(env.action_space)
        vars(actions)["seed"] = partial(_seed_actions, actions)  # learners often seed it again themselves
        actions.seed(seed)
        with suppress(_BudgetSpent):
            _follow(learner(counted, seed), referee, batched)
        if referee.agent is None:
            raise ValueError(
                f"the learner yielded no agent in {referee.steps:,} steps: it must be a generator that"
                " does `yield agent` before or while it learns"
            )
        return referee.finish()


def _follow(agents: object, referee: _Referee, batched: bool) -> None:
    if not isinstance(agents, Iterator):
        raise TypeError("the learner must be a generator: hand over its agent with `yield`, not `return`")
    idle, steps = 0, 0
    for agent in agents:
        if agent is None:
            raise ValueError("the learner yielded None, not an agent")
        referee.agent = marked(agent, batched)
        idle, steps = idle + 1 if referee.steps == steps else 0, referee.steps
        if idle > _MOST_IDLE_YIELDS:
            raise ValueError(
                "the learner keeps yielding but takes no steps: it must call `step` on the environment"
                " that it is given, not on env.unwrapped or on one of its own"
            )
