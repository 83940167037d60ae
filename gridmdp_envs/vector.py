"""Many agents in one world, stepped together with array operations."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.sampling import BatchSampler, reseed
from gridmdp_envs.world import METADATA, Published, World

Info: TypeAlias = dict[str, Any]

MAX_BATCH_BYTES = 256 * 2**20


class GridMDPVectorEnv(Published, VectorEnv[Any, Any, Any]):
    """`num_envs` independent episodes of one model. Make one with `gym.make_vec`.

    It takes the keywords of the single environment, and publishes the same model. `autoreset_mode` is
    `"NextStep"`, `"SameStep"` or `"Disabled"`. A batch of observations may take up to 256 MiB.

    Attributes:
        s: `(num_envs,)` current states.
        max_episode_steps: The time limit, or `None`.
        renderers: What draws each episode; in `human` mode, only the first.
    """

    def __init__(
        self,
        world: World,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        self.world = world
        self.num_envs = whole_number("num_envs", num_envs, 1)
        if self.num_envs * world.view.nbytes > MAX_BATCH_BYTES:
            raise ValueError(
                f"num_envs={num_envs:,} with observation={self.observation!r} would take"
                f" {self.num_envs * world.view.nbytes / 2**20:,.0f} MiB a step, over the limit of 256 MiB"
            )
        endless = max_episode_steps in (None, -1)
        self.max_episode_steps = None if endless else whole_number("max_episode_steps", max_episode_steps, 1)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = world.view.space()
        self.single_action_space = spaces.Discrete(world.mdp.n_actions, start=world.first_action)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode = render_mode
        n_shown = 1 if render_mode == "human" else self.num_envs
        self.renderers = [] if render_mode is None else [world.renderer(render_mode) for _ in range(n_shown)]

        self._sampler = BatchSampler(world.mdp.outcomes)
        self.s = np.zeros(self.num_envs, np.int64)
        self._elapsed = np.zeros(self.num_envs, np.int64)
        self._finished: Ints = np.zeros(0, np.intp)  # the environments that await a reset
        self._started = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[NDArray[Any], Info]:
        """Start new episodes: in all environments, or in those of `options["reset_mask"]`.

        `options["state"]` chooses the start, one for all or one each. The environments share one
        generator, which a list of seeds determines as a whole.
        """
        options = dict(options or {})
        mask = self._checked_mask(options.pop("reset_mask", None))
        chosen = self.world.chosen_states(options, (self.num_envs,))
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise ValueError(f"expected one seed or {self.num_envs}, not {len(seed)}")
            reseed(self.np_random, [each if each is None else whole_number("seed", each, 0) for each in seed])
        elif seed is not None:
            super().reset(seed=(seed := whole_number("seed", seed, 0)))
            reseed(self.np_random, [seed])
        self.s = self.s.copy()
        self._restart(np.flatnonzero(mask), None if chosen is None else chosen[mask])
        self._finished = self._finished[~mask[self._finished]]
        self._started = True
        return self._show(), self._info(mask)

    def step(self, actions: ArrayLike) -> tuple[NDArray[Any], Floats, Bools, Bools, Info]:
        """Draw one outcome for each environment, and restart finished ones as `autoreset_mode` says."""
        waiting = self._finished
        if not self._started:
            raise ResetNeeded("call reset() before step()")
        if waiting.size and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"environment {waiting[0]} has finished: reset it with options['reset_mask']")
        moves = self._checked_actions(actions)
        table = self.world.mdp.outcomes
        rows = self.s * self.world.mdp.n_actions + moves
        outcomes = self._sampler(rows, self.np_random.random(self.num_envs))
        rewards, terminated = table.reward.take(outcomes), table.terminated.take(outcomes)
        if (decay := self.world.mdp.reward_decay) is not None:
            rewards -= (self._elapsed + 1) * decay.take(outcomes)
        rewards[waiting], terminated[waiting] = 0.0, False  # their actions are ignored
        if self.world.has_action_mask and rewards.min() == -np.inf:
            raise self.world.unavailable(self.s[rewards.argmin()], moves[rewards.argmin()])
        for number, renderer in enumerate(self.renderers):
            state, move = int(self.s[number]), int(moves[number])
            self.world.record(renderer, state, move, outcomes[number], float(rewards[number]))

        self.s = table.next_state.take(outcomes).astype(np.int64)
        self._elapsed += 1
        if waiting.size:
            self._restart(waiting)
        truncated = self._elapsed >= (self.max_episode_steps or np.inf)
        finished = (terminated | truncated).nonzero()[0]
        info: Info = {}
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._finished = finished
        elif finished.size:
            info = self._final_info(terminated | truncated)
            self._restart(finished)
        return self._show(), rewards, terminated, truncated, info | self._info()

    def render(self) -> tuple[Any, ...] | None:
        """A picture or text of each episode, as `render_mode` asks."""
        if self.render_mode is None:
            gym.logger.warn("render() draws nothing without a mode: pass render_mode= to gym.make_vec")
            return None
        if not self._started:
            raise ResetNeeded("call reset() before render()")
        frames = tuple(renderer.render() for renderer in self.renderers)
        return None if self.render_mode == "human" else frames

    def close_extras(self, **kwargs: object) -> None:
        """Close the window, if there is one."""
        for renderer in self.renderers:
            renderer.close()

    def _restart(self, which: Ints, states: Ints | int | None = None) -> None:
        if states is None:
            states = self.world.only_start
        self.s[which] = self.world.starts(self.np_random.random(len(which))) if states is None else states
        self._elapsed[which] = 0
        if self.renderers:
            for number in which[which < len(self.renderers)]:
                self.renderers[number].begin(int(self.s[number]))

    def _show(self) -> Any:
        if self.render_mode == "human":
            self.render()
        return self.world.view(self.s)

    def _info(self, which: Bools | None = None) -> Info:
        if not self.world.has_action_mask:
            return {}
        present = np.ones(self.num_envs, bool) if which is None else which.copy()
        return {"action_mask": self.world.action_mask(self.s), "_action_mask": present}

    def _final_info(self, finished: Bools) -> Info:
        final = np.full(self.num_envs, None, object)
        final[finished] = np.fromiter(self.world.view.each(self.s[finished]), object)
        return {
            "final_obs": final,
            "_final_obs": finished,
            "final_info": self._info(finished),
            "_final_info": finished.copy(),
        }

    def _checked_actions(self, actions: ArrayLike) -> Ints:
        given, n_actions = np.asarray(actions), self.world.mdp.n_actions
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be whole numbers of shape ({self.num_envs},),"
                f" not {given.dtype} of shape {given.shape}"
            )
        moves = given.astype(np.int64, copy=False)
        if first := self.world.first_action:
            moves = moves - first
        unsigned = moves.view(np.uint64)  # a negative action turns huge, so one comparison finds both faults
        if unsigned[worst := unsigned.argmax()] >= n_actions:
            raise self.world.no_such_action(str(given[worst]), f"environment {worst}: ")
        return moves

    def _checked_mask(self, mask: ArrayLike | None) -> Bools:
        given = np.ones(self.num_envs, bool) if mask is None else np.asarray(mask)
        if given.shape != (self.num_envs,) or given.dtype != bool:
            raise ValueError(f"options['reset_mask'] must be a bool array of shape ({self.num_envs},)")
        if not self._started and not given.all():
            raise ResetNeeded("the first reset() must start every environment")
        return given


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise ValueError(
            f"autoreset_mode must be one of {[known.value for known in AutoresetMode]}, not {mode!r}"
        ) from None
