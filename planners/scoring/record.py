"""`RecordRegret`: the exact regret of each step that any learner takes."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.wrappers import Autoreset
from gymnasium.wrappers.vector import DictInfoToList

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.sources.wrappers import AnyEnv, wrapper_chain
from planners.scoring.flow import products
from planners.scoring.observer import Observation, changes_observations, single_space
from planners.scoring.optimum import action_gaps

Info = dict[str, Any]


class RecordRegret(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds `info["regret"] = V*(s) - Q*(s, a)` to each step of a single or vector environment.

    An episode's last step also gets `info["episode_regret"]`, the discounted sum over the steps taken.
    Its mean is the `regret` of `score`, but for what no step shows: the time after a truncation, and at
    gamma 1 a loop among tied actions. Put this wrapper outside the time limit.

    Args:
        env: For a vector environment the result is a vector wrapper, and both keys have `_key` masks.
        gamma: A discount in place of the problem's own; required if it has none.
    """

    keeps_model = True

    def __new__(cls, env: AnyEnv | None = None, gamma: float | None = None) -> Any:
        return VectorRecordRegret(env, gamma) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any, gamma: float | None = None) -> None:
        mdp = MDP.from_env(env, gamma)
        gym.utils.RecordConstructorArgs.__init__(self, gamma=gamma)
        gym.Wrapper.__init__(self, env)
        self._gaps, self._gamma, self._source = action_gaps(mdp), mdp.gamma, env.unwrapped
        self._shows_states = _shows_states(env, mdp)
        self._resets_itself = any(isinstance(layer, Autoreset) for layer in wrapper_chain(env))
        self._shown: Observation = None
        self._sum, self._discount, self._resetting = 0.0, 1.0, False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Begin an episode, and a new sum."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._begin(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, Info]:
        """Take a step and record its regret."""
        state = getattr(self._source, "s", self._shown if self._shows_states else None)
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._resetting:  # the action was ignored
            self._begin(observation)
            return observation, reward, terminated, truncated, info | {"regret": 0.0}
        if state is None:
            raise _hidden_state(self._source)
        regret = self._gaps.item(int(state), int(action))
        if self._discount:
            self._sum += self._discount * regret
        self._discount *= self._gamma
        self._shown = observation
        info = info | {"regret": regret}
        if terminated or truncated:
            info["episode_regret"] = self._sum
            self._resetting = self._resets_itself
        return observation, reward, terminated, truncated, info

    def _begin(self, observation: Observation) -> None:
        self._shown, self._sum, self._discount, self._resetting = observation, 0.0, 1.0, False


class VectorRecordRegret(VectorWrapper):
    """What `RecordRegret` returns for a vector environment."""

    keeps_model = True

    def __init__(self, env: VectorEnv, gamma: float | None = None) -> None:
        mdp = MDP.from_env(env, gamma)
        super().__init__(env)
        if any(isinstance(layer, DictInfoToList) for layer in wrapper_chain(env)):
            raise ValueError("RecordRegret needs infos as a dict: put it inside DictInfoToList")
        self._source: Any = env.unwrapped
        self._gaps, self._gamma = action_gaps(mdp), mdp.gamma
        self._shows_states = _shows_states(env, mdp)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._shown: Ints | None = None
        self._sums, self._discounts = np.zeros(env.num_envs), np.ones(env.num_envs)
        self._acting = np.ones(env.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Begin episodes, and new sums, in all members or in those of `options["reset_mask"]`."""
        members = (options or {}).get("reset_mask", slice(None))  # read first: resetting removes it
        observations, infos = self.env.reset(seed=seed, options=options)
        self._sums[members], self._discounts[members], self._acting[members] = 0.0, 1.0, True
        self._remember(observations)
        return observations, infos

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, Info]:
        """Take a step in each member and record its regret."""
        states = self._states()
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        self._remember(observations)
        acted, ended = self._acting, terminated | truncated
        # A member that is being reset ignores its action, which then need not be a valid one.
        rows = states * self._gaps.shape[1] + np.asarray(actions, np.intp)
        regrets = np.where(acted, self._gaps.take(rows, mode="clip"), 0.0)
        self._sums += products(self._discounts, regrets)
        self._discounts *= self._gamma
        infos = infos | {"regret": regrets, "_regret": acted}
        if ended.any():
            infos |= {"episode_regret": np.where(ended, self._sums, 0.0), "_episode_regret": ended}
            self._sums[ended] = 0.0
        self._discounts[ended | ~acted] = 1.0
        self._acting = ~ended if self._mode is AutoresetMode.NEXT_STEP else np.ones_like(ended)
        return observations, rewards, terminated, truncated, infos

    def _remember(self, observations: Observation) -> None:
        if self._shows_states:
            self._shown = np.array(observations, np.intp)

    def _states(self) -> Ints:
        if self._shown is not None:
            return self._shown
        has_members = isinstance(self._source, SyncVectorEnv | AsyncVectorEnv)
        return np.array(self._source.get_attr("s") if has_members else self._source.s, np.intp)


def _shows_states(env: AnyEnv, mdp: MDP) -> bool:
    return single_space(env) == Discrete(mdp.n_states) and not any(
        map(changes_observations, wrapper_chain(env))
    )


def _hidden_state(source: AnyEnv) -> ValueError:
    return ValueError(
        f"{type(source).__name__} does not keep its state in the attribute s:"
        " put RecordRegret inside any observation wrapper, and call reset after wrapping"
    )
