"""`RecordRegret`: the exact regret of each step that any learner takes."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.wrappers import Autoreset
from gymnasium.wrappers.vector import DictInfoToList

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.wrappers import AnyEnv, layers_of
from planners.scoring.flow import products
from planners.scoring.optimum import action_gaps, horizon_gaps, optimum
from planners.solvers.backward_induction import checked_horizon
from planners.solvers.problem import adapt

Info = dict[str, Any]


class _Yardstick:
    """An environment's action gaps, worked out again if it is edited. A copy starts without them."""

    def __init__(self, gamma: float | None, horizon: int | None) -> None:
        self._adapter: Adapter | None = None
        self._asked = gamma, horizon

    def of(self, env: AnyEnv, check: bool) -> Adapter:
        """The adapter of `env`; if asked to `check`, one that is right for `env` as it is now."""
        if self._adapter is None or (check and not self._adapter.is_current()):
            adapter, (gamma, horizon) = adapt(env), self._asked
            mdp = adapter.mdp(gamma)
            self.gamma, self.shows_numbers, self._adapter = mdp.gamma, adapter.shows_numbers, adapter
            self._first_action, limit = adapter.first_action, adapter.time_limit
            if horizon is not None:
                horizon = checked_horizon(mdp, whole_number("horizon", horizon, 1))
                if limit is not None and limit < horizon:
                    raise ValueError(f"horizon={horizon} is beyond the environment's time limit of {limit}")
            elif limit is not None and np.isinf(optimum(mdp).start_value):
                horizon = limit
            self._limit, self._by_step = horizon, horizon_gaps(mdp, horizon) if horizon else None
            self._gaps = np.empty((0, 0)) if self._by_step else action_gaps(mdp)
        return self._adapter

    def gap(self, steps: int, state: int, action: int) -> float:
        """What `action` gives away in `state`, after so many `steps` of an episode."""
        if self._by_step is None:
            return float(self._gaps.item(state, action - self._first_action))
        return float(self.gaps(np.array([steps]), np.array([state]), np.array([action]))[0])

    def gaps(self, steps: Ints, states: Ints, actions: Ints) -> Floats:
        """Likewise for many. A member that is being reset may be given any action at all."""
        table, rows = self._gaps, states
        if self._by_step is not None and self._limit:
            table, rows = self._by_step(np.minimum(steps, self._limit - 1), states), np.arange(len(states))
            table[steps >= self._limit] = 0.0
        gaps: Floats = table.take(rows * table.shape[1] + (actions - self._first_action), mode="clip")
        return gaps

    def __reduce__(self) -> tuple[Any, ...]:
        return _Yardstick, self._asked


class RecordRegret(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds `info["regret"] = V*(s) - Q*(s, a)` to each step of a single or vector environment.

    An episode's last step also gets `info["episode_regret"]`, the discounted sum over the steps taken.
    Its mean is the `regret` of `score`, but for what no step shows: the time after a truncation, and at
    gamma 1 a recurrent class of tied actions. Where the optimum is infinite, the gaps are those within the
    time limit, and the mean is `horizon_regret`. Put this wrapper outside the time limit.

    If the environment is edited, the gaps are worked out again from the next episode on; on a vector
    environment, from the next call of `reset`.

    Args:
        env: Any environment that `score` takes. For a vector environment the result is a vector wrapper,
            and both keys have `_key` masks, which leave out a step that only resets a member.
        gamma: A discount in place of the problem's own; required if it has none.
        horizon: Measure against the optimum over so many steps, that of `backward_induction`. Later steps
            count for nothing. At gamma 1 the mean is then `horizon_regret`. It is at least 1, and at most
            the environment's time limit.
    """

    keeps_model = True

    def __new__(
        cls, env: AnyEnv | None = None, gamma: float | None = None, *, horizon: int | None = None
    ) -> Any:
        if isinstance(env, VectorEnv):
            return VectorRecordRegret(env, gamma, horizon=horizon)
        return super().__new__(cls)

    def __init__(self, env: Any, gamma: float | None = None, *, horizon: int | None = None) -> None:
        self._yardstick = _Yardstick(gamma, horizon)
        self._yardstick.of(env, check=False)
        gym.utils.RecordConstructorArgs.__init__(self, gamma=gamma, horizon=horizon)
        gym.Wrapper.__init__(self, env)
        self._resets_itself = any(isinstance(layer, Autoreset) for layer in layers_of(env))
        self._begin()

    def _begin(self) -> None:
        self._steps, self._sum, self._discount, self._resetting = 0, 0.0, 1.0, False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Begin an episode, and a new sum."""
        self._begin()
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        """Take a step and record its regret."""
        if self._resetting:  # the action is ignored
            self._begin()
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward, terminated, truncated, info | {"regret": 0.0}
        yardstick = self._yardstick
        state = yardstick.of(self.env, check=not self._steps).state()
        observation, reward, terminated, truncated, info = self.env.step(action)
        regret = yardstick.gap(self._steps, int(state), int(action))
        if self._discount:
            self._sum += self._discount * regret
        self._discount, self._steps = self._discount * yardstick.gamma, self._steps + 1
        info = info | {"regret": regret}
        if terminated or truncated:
            info["episode_regret"] = self._sum
            self._resetting = self._resets_itself
        return observation, reward, terminated, truncated, info


class VectorRecordRegret(VectorWrapper):
    """What `RecordRegret` returns for a vector environment."""

    keeps_model = True

    def __init__(self, env: VectorEnv, gamma: float | None = None, *, horizon: int | None = None) -> None:
        self._yardstick = _Yardstick(gamma, horizon)
        self._yardstick.of(env, check=False)
        super().__init__(env)
        if any(isinstance(layer, DictInfoToList) for layer in layers_of(env)):
            raise ValueError("RecordRegret needs infos as a dict: put it inside DictInfoToList")
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._shown: Ints | None = None
        self._sums, self._discounts = np.zeros(env.num_envs), np.ones(env.num_envs)
        self._steps = np.zeros(env.num_envs, np.int64)
        self._acting, self._may_be_edited = np.ones(env.num_envs, bool), True

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Begin episodes, and new sums, in all members or in those of `options["reset_mask"]`."""
        self._may_be_edited |= "reset_mask" not in (options or {})
        members = (options or {}).get("reset_mask", slice(None))  # read first: resetting removes it
        observations, infos = self.env.reset(seed=seed, options=options)
        self._sums[members], self._discounts[members], self._acting[members] = 0.0, 1.0, True
        self._steps[members] = 0
        self._remember(observations)
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        """Take a step in each member and record its regret."""
        yardstick = self._yardstick
        adapter, self._may_be_edited = yardstick.of(self.env, self._may_be_edited), False
        states = self._shown if yardstick.shows_numbers and self._shown is not None else adapter.state()
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        self._remember(observations)
        acted, ended = self._acting, terminated | truncated
        regrets = np.where(acted, yardstick.gaps(self._steps, states, np.asarray(actions, np.intp)), 0.0)
        self._sums += products(self._discounts, regrets)
        self._discounts *= yardstick.gamma
        infos = infos | {"regret": regrets, "_regret": acted}
        if ended.any():
            infos |= {"episode_regret": np.where(ended, self._sums, 0.0), "_episode_regret": ended}
            self._sums[ended] = 0.0
        self._steps += 1
        self._discounts[over := ended | ~acted], self._steps[over] = 1.0, 0
        self._acting = ~ended if self._mode is AutoresetMode.NEXT_STEP else np.ones_like(ended)
        return observations, rewards, terminated, truncated, infos

    def _remember(self, observations: Any) -> None:
        self._yardstick.of(self.env, check=False)
        self._shown = np.array(observations, np.intp) if self._yardstick.shows_numbers else None
