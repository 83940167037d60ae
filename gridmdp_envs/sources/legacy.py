"""Objects with a toy-text `P` that are not Gymnasium environments, such as old course code."""

from typing import Any

import gymnasium as gym
from gymnasium.spaces import Discrete

from gridmdp_envs.model import MDP
from gridmdp_envs.sources.table import read_P
from gridmdp_envs.sources.tabulation.published import published_start


def as_environment(given: Any) -> gym.Env[Any, Any] | MDP:
    """An environment, so that its `P` can be checked; or, if it has no `reset`, its model."""
    given = given if isinstance(given, gym.Env) else getattr(given, "unwrapped", given)
    if not hasattr(given, "P"):
        hint = f": make it with gym.make({given!r})" if isinstance(given, str) else ""
        raise TypeError(
            f"expected an environment, an MDP or an object with P, not {type(given).__name__}{hint}"
        )
    space = getattr(given, "action_space", None)
    count = getattr(space, "n", getattr(given, "nA", None))
    table = read_P(given.P, count and int(count), int(getattr(space, "start", 0)))
    if has_only_a_table(given):
        return MDP(**table, gamma=1, initial=published_start([given]))
    return _Legacy(given, MDP(**table, gamma=1))


def has_only_a_table(env: Any) -> bool:
    """Whether `env` has a `P`, and no `reset` that could start an episode."""
    return hasattr(env, "P") and getattr(type(env), "reset", gym.Env.reset) is gym.Env.reset


class _Legacy(gym.Env[Any, Any]):
    """Gymnasium's interface to the older one, where `reset` returns a state and `step` four values."""

    def __init__(self, old: Any, mdp: MDP) -> None:
        self.old, self.P, self._actions = old, old.P, list(mdp.actions)
        self.observation_space, self.action_space = Discrete(mdp.n_states), Discrete(mdp.n_actions)
        self.initial_state_distrib = published_start([old])
        if self._actions != list(range(mdp.n_actions)):
            self.P = {
                s: {self._actions.index(a): row for a, row in rows.items()} for s, rows in old.P.items()
            }

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[Any, dict[str, Any]]:
        first = self.old.reset()
        return first if isinstance(first, tuple) and isinstance(first[-1], dict) else (first, {})

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not hasattr(self.old, "step"):
            raise NotImplementedError
        observation, reward, terminated, *rest = self.old.step(self._actions[action])
        return observation, reward, terminated, len(rest) == 2 and rest[0], {}
