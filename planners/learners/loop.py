"""The loop that runs any rule on a model: act, sample an outcome, update."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import MDP
from planners.kernels.jit import kernel
from planners.learners.draws import uniform
from planners.learners.rule import NONE, Moment, Rule, Tables, Transition
from planners.learners.settings import Baseline, Schedules
from planners.learners.simulator import Simulator, bisect, simulator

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
    reward: float = 0.0


class Trainer:
    """One seed of a built-in learner, in the middle of its run."""

    def __init__(self, mdp: MDP, baseline: Baseline, seed: int) -> None:
        self._simulator, self._baseline, self._burst = simulator(mdp), baseline, 1
        self._limit = min(baseline.spec.time_limit or NONE, 2**62)
        self.tables, self.memory = baseline.blank()
        self.progress = Progress(counter=int(np.random.default_rng(seed).integers(2**62)))

    def learn(self, until: int, stop: Stop) -> None:
        """Go on until `until` steps have been taken in all."""
        rule, schedules = self._baseline.rule, self._baseline.schedules
        while (steps := min(until - self.progress.step, self._burst)) > 0:
            stop.check()
            began, self.memory = time.perf_counter(), rule.reserve(self.memory, steps)
            self.progress = _compiled(rule)(
                self._simulator, self._limit, schedules, self.tables, self.memory, self.progress, steps
            )
            affordable = int(steps * _BURST_SECONDS / (time.perf_counter() - began + 1e-6))
            self._burst = max(1, min(affordable, 16 * self._burst, _LONGEST_BURST))


@cache
def _compiled(rule: Rule) -> Callable[..., Progress]:
    """The loop with this one rule compiled into it."""
    act, update, end_episode, on_policy = rule.act, rule.update, rule.end_episode, rule.on_policy

    @kernel
    def advance(
        model: Simulator,
        limit: int,
        schedules: Schedules,
        tables: Tables,
        memory: object,
        progress: Progress,
        steps: int,
    ) -> Progress:
        counter, step, state, action, time, episodes, earned = progress
        table, until, scale = model.outcomes, step + steps, schedules.visit_scale
        while step < until:
            stage = step // schedules.stage_length
            size, explore = schedules.step_size[stage], schedules.explore[stage]
            stage_end = min(until, (stage + 1) * schedules.stage_length)
            for _ in range(step, stage_end):
                if state == NONE:
                    chance = uniform(counter + _START)
                    state = model.starts[bisect(model.start_cumulative, 0, len(model.starts), chance)]
                if not on_policy or action == NONE:
                    action = act(tables, memory, state, Moment(size, scale, explore, time, counter + _ACT))

                row = state * tables.q.shape[1] + action
                first, last = table.offsets[np.uint64(row)], table.offsets[np.uint64(row + 1)]
                outcome = np.uint64(
                    bisect(model.cumulative, first, last - first, uniform(counter + _OUTCOME))
                )
                reward, terminated = table.reward[outcome], table.terminated[outcome]
                next_state, next_action = int(table.next_state[outcome]), NONE
                if on_policy:
                    ahead = Moment(size, scale, explore, time + 1, counter + _NEXT_ACT)
                    next_action = act(tables, memory, next_state, ahead)

                discount = 0.0 if terminated else model.gamma
                seen = Transition(state, action, reward, discount, next_state, next_action)
                update(tables, memory, seen, Moment(size, scale, explore, time, counter + _UPDATE))
                state, action, time, earned = next_state, next_action, time + 1, earned + reward
                if terminated or time == limit:
                    end_episode(tables, memory, Moment(size, scale, explore, time, counter + _END))
                    state, action, time, episodes = NONE, NONE, 0, episodes + 1
                counter += _DRAWS_PER_STEP
            step = stage_end
        return Progress(counter, step, state, action, time, episodes, earned)

    return advance
