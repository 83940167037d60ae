"""The loop that runs any rule on a model: act, sample an outcome, update."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.learners.curves import Trial
from planners.learners.draws import uniform
from planners.learners.rule import NONE, Moment, Rule, Tables, Transition, as_int
from planners.learners.settings import Baseline, Schedules
from planners.learners.simulator import Simulator, draw_outcome, draw_start, simulator
from planners.learners.task import Task

_START, _ACT, _OUTCOME, _NEXT_ACT, _UPDATE, _END, _DRAWS_PER_STEP = 0, 1, 3, 4, 6, 8, 10
_BURST_SECONDS, _LONGEST_BURST = 0.05, 2**18  # compiled code cannot be interrupted


@dataclass
class Stop:
    """Passes Ctrl-C on to the runs on other threads. Unlike a `threading.Event`, it pickles."""

    requested: bool = False

    def check(self) -> None:
        """Raise if the run is no longer wanted."""
        if self.requested:
            raise CancelledError


class Progress(NamedTuple):
    """Where a run stands between two steps."""

    counter: int
    step: int = 0
    state: int = NONE
    action: int = NONE  # an on-policy rule's, chosen a step ahead
    time: int = 0
    episodes: int = 0
    reward: float = 0.0  # of the episodes that are over
    episode_reward: float = 0.0
    lost: float = 0.0


class Ledger(NamedTuple):
    """What the loop measures a run by, and where it writes the episodes. The learner sees none of it."""

    gaps: Floats  # flat, by step, state and action
    gaps_per_step: int  # 0 if they are the same at every step
    returns: Floats  # empty unless the budget is in episodes
    lengths: Ints


class Trainer:
    """One seed of a built-in learner, in the middle of its run."""

    def __init__(self, task: Task, baseline: Baseline, seed: int) -> None:
        self._simulator, self._baseline, self._burst = simulator(task.mdp), baseline, 1
        self._limit, self._decay, gaps = min(task.horizon or NONE, 2**62), task.mdp.reward_decay, task.gaps
        self.trial = Trial.blank(len(task.budget.checkpoints), task.budget.episodes)
        gaps_per_step = gaps[0].size * (len(gaps) > 1)
        self._ledger = Ledger(frozen(gaps.ravel()), gaps_per_step, self.trial.returns, self.trial.lengths)
        self.tables, self.memory = baseline.blank()
        self.progress = Progress(counter=int(np.random.default_rng(seed).integers(2**62)))

    def learn(self, until: int, stop: Stop) -> None:
        """Go on until so many steps, or episodes if the budget is in those, are over in all."""
        rule, by_episode = self._baseline.rule, len(self.trial.returns) > 0
        fixed = self._simulator, self._limit, self._decay, self._baseline.schedules, self._ledger, self.tables
        while (self.progress.episodes if by_episode else self.progress.step) < until:
            stop.check()
            began, before = time.perf_counter(), self.progress.step
            self.memory = rule.reserve(self.memory, self._burst)
            self.progress = _compiled(rule)(*fixed, self.memory, self.progress, until, self._burst)
            affordable = (self.progress.step - before) * _BURST_SECONDS / (time.perf_counter() - began + 1e-6)
            self._burst = max(1, min(int(affordable), 16 * self._burst, _LONGEST_BURST))


@cache
def _compiled(rule: Rule) -> Callable[..., Progress]:
    """The loop with this one rule compiled into it."""
    act, update, end_episode, on_policy = rule.act, rule.update, rule.end_episode, rule.on_policy

    @kernel
    def advance(
        model: Simulator,
        limit: int,
        decay: Floats | None,
        schedules: Schedules,
        ledger: Ledger,
        tables: Tables,
        memory: object,
        progress: Progress,
        until: int,
        most_steps: int,
    ) -> Progress:
        counter, step, state, action, time, episodes, earned, episode_reward, lost = progress
        table, last_step, scale = model.outcomes, step + most_steps, schedules.visit_scale
        by_episode = len(ledger.returns) > 0
        while step < last_step and (episodes if by_episode else step) < until:
            stage = (episodes if by_episode else step) // schedules.stage_length
            size, explore = schedules.step_size[stage], schedules.explore[stage]
            stage_end = min(until, (stage + 1) * schedules.stage_length)
            steps = (last_step if by_episode else min(last_step, stage_end)) - step
            step += steps
            while steps:
                steps -= 1
                if state == NONE:
                    state = draw_start(model, uniform(counter + _START))
                if not on_policy or action == NONE:
                    action = act(tables, memory, state, Moment(size, scale, explore, time, counter + _ACT))

                row = state * tables.q.shape[1] + action
                outcome = draw_outcome(model, row, uniform(counter + _OUTCOME))
                reward, terminated = table.reward[outcome], table.terminated[outcome]
                next_state = as_int(np.uint32(table.next_state[outcome]))  # so known not to be negative
                next_action = NONE
                if on_policy:
                    ahead = Moment(size, scale, explore, time + 1, counter + _NEXT_ACT)
                    next_action = act(tables, memory, next_state, ahead)

                discount = 0.0 if terminated else model.gamma
                seen = Transition(state, action, reward, discount, next_state, next_action)
                update(tables, memory, seen, Moment(size, scale, explore, time, counter + _UPDATE))
                lost += ledger.gaps[np.uint64(time * ledger.gaps_per_step + row)]
                state, action, time = next_state, next_action, time + 1
                episode_reward += reward if decay is None else reward - time * decay[outcome]
                if terminated or time == limit:
                    if end_episode is not None:
                        end_episode(tables, memory, Moment(size, scale, explore, time, counter + _END))
                    if by_episode:
                        ledger.returns[episodes], ledger.lengths[episodes] = episode_reward, time
                        if episodes + 1 == stage_end:
                            step, steps = step - steps, 0
                    earned, episode_reward = earned + episode_reward, 0.0
                    state, action, time, episodes = NONE, NONE, 0, episodes + 1
                counter += _DRAWS_PER_STEP
        return Progress(counter, step, state, action, time, episodes, earned, episode_reward, lost)

    return advance
