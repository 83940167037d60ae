"""Running the user's own learner: a generator that steps a real environment and yields its agent.

The environment counts the steps, so the learner needs to know nothing of budgets or checkpoints. Just
before a step that would pass a checkpoint, the agent yielded last is scored; after the last one, `step`
raises through the learner to end it.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from copy import deepcopy
from functools import partial
from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv, VectorWrapper
from numpy.typing import NDArray

from gridmdp_envs.sampling import independent_seed
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.copies import copy_of
from planners.learners.curves import Trial
from planners.learners.loop import Stop
from planners.learners.task import Task
from planners.scoring.agents import Agent, Behaviour, agent_policy, marked, uniform_table
from planners.scoring.regret import discounted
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
        self._task, self._problem, self._stop = task, problem, stop
        self._due: list[int] = task.checkpoints[::-1].tolist()
        self.agent: Agent | None = None
        self.steps, self.reward, self.episodes = 0, 0.0, 0
        self.run = Trial.blank(len(self._due), np.empty(task.mdp.R.shape))

    def admit(self, steps: int) -> None:
        """Let the learner take `steps` more steps at once, if the budget allows."""
        self._stop.check()
        if self._due and self.steps + steps > self._due[-1]:
            self.score_before(self.steps + steps)
        if not self._due:
            raise _BudgetSpent
        self.steps += steps

    def score_before(self, step: float) -> None:
        """Record the present agent at each checkpoint that is left before `step`."""
        if not self._due:
            return
        mdp = self._task.mdp
        policy = (
            Behaviour(uniform_table(mdp))
            if self.agent is None
            else agent_policy(self._problem, mdp, self.agent)
        )
        regret = discounted(mdp, policy).regret if len(policy.plan) else self._task.regret(policy.table)
        self.run.final[:] = policy.table
        while self._due and self._due[-1] < step:
            self.run.record(-len(self._due), regret, self.reward, self.episodes)
            self._due.pop()


class _Counted(gym.Wrapper[Any, Any, Any, Any]):
    keeps_model = True

    def __init__(self, env: gym.Env[Any, Any], referee: _Referee) -> None:
        super().__init__(env)
        self._referee = referee

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(seed=_unshared(seed, _FOR_OUTCOMES), options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._referee.admit(1)
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        self._referee.reward += float(reward)
        self._referee.episodes += bool(terminated or truncated)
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

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._resetting[(options or {}).get("reset_mask", ...)] = False
        return self.env.reset(seed=_unshared(seed, _FOR_OUTCOMES), options=options)

    def step(self, actions: Any) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        self._referee.admit(self.num_envs - int(self._resetting.sum()))
        _, rewards, terminated, truncated, _ = result = self.env.step(actions)
        ended = terminated | truncated
        self._referee.reward += float(rewards.sum())
        self._referee.episodes += int(ended.sum())
        self._resetting = ended & self._resets_in_step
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
        referee.score_before(np.inf)  # a learner that ends early keeps its last agent
        return referee.run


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
