"""`tabulate`: any small environment as one of ours."""

import pickle
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.model.numbers import fraction, whole_number
from gridmdp_envs.observations import View, view_of
from gridmdp_envs.rendering.renderer import MODES
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.copies import pickled, snapshot
from gridmdp_envs.sources.source import Options
from gridmdp_envs.sources.tabulation.search import MAX_RECORDED_BYTES
from gridmdp_envs.world import World

MAX_SEEDS = 10_000


def tabulate(
    env: object,
    *,
    gamma: float | None = None,
    seeds: Iterable[int] | None = None,
    state: Callable[[Any], Hashable] | None = None,
    max_states: int | None = None,
) -> gym.Env[Any, Any]:
    """The exact model of a running environment, as one of ours with its spaces, observations and time limit.

    A private copy takes each action in each state under every sequence of random draws, and real episodes
    are then checked against the table. `env` itself is left as it is. The draws must come from NumPy
    generators among its attributes, such as `np_random`, and have finitely many results that matter.

    Args:
        env: A Gymnasium environment with discrete actions and finitely many states, wrapped or not.
        gamma: The discount. It is required unless the environment publishes a `P` and a `gamma`.
        seeds: Up to 10,000 seeds, where `reset` has too many starts to list. The starts are then those of
            `reset(seed=seed)`, evenly.
        state: `state(env)` names a state, where the environment's attributes hold more than matters.
        max_states: When to give up. By default that is at 200,000 states, and for MiniGrid at that many a
            layout and 2 million in all.

    Raises:
        ValueError: If the table would not be exact, with the cause and the way out.
    """
    if state is not None and not callable(state):
        raise TypeError(f"state must be a function that names an environment's state, not {state!r}")
    most = None if max_states is None else whole_number("max_states", max_states, 1)
    gamma = None if gamma is None else fraction("gamma", gamma)
    options = Options(_seed_list(seeds), state, most, whole=state is not None)
    adapter = Adapter(env, options).seeing(masks=True)
    mdp = adapter.mdp(gamma)
    if most is not None and (n_live := np.count_nonzero(mdp.live)) > most:
        raise ValueError(f"the environment has {n_live:,} states, over max_states={most:,}")
    spec = EnvSpec(
        "GridMDP-Tabulated-v0",
        entry_point="gridmdp_envs:GridMDPEnv",
        vector_entry_point="gridmdp_envs:GridMDPVectorEnv",
        max_episode_steps=adapter.time_limit,
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"world": _world(adapter, mdp)},
    )
    mode = getattr(env, "render_mode", None)
    return gym.make(spec, **({"render_mode": mode} if mode in MODES else {}))


def _seed_list(seeds: Iterable[int] | None) -> list[int] | None:
    if seeds is None:
        return None
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must list the seeds, as in seeds=range({seeds!r}) or seeds=[{seeds!r}]")
    listed = [whole_number("a seed", seed, 0) for seed in islice(seeds, MAX_SEEDS + 1)]
    if not 0 < len(listed) <= MAX_SEEDS:
        raise ValueError(f"seeds must list from 1 to {MAX_SEEDS:,} seeds")
    return listed


def _world(adapter: Adapter, mdp: MDP) -> World:
    is_met = mdp.live | (mdp.initial > 0)
    from_live = np.repeat(mdp.live, np.diff(mdp.outcomes.offsets[:: mdp.n_actions]))
    is_met[mdp.outcomes.next_state[from_live]] = True
    met, masks = np.flatnonzero(is_met).tolist(), None
    if adapter.has_masks:
        masks = mdp.available.copy()
        masks[met] = adapter.masks(met)
    if adapter.shows_numbers and adapter.space == spaces.Discrete(mdp.n_states):
        view = view_of("state", mdp.n_states, None)
    else:
        view = Recorded(adapter.space, adapter.observations(met), np.maximum(np.cumsum(is_met) - 1, 0))
    first, painter, notes = adapter.first_action, adapter.painter, adapter.notes
    return World(mdp, view, adapter.board, first_action=first, masks=masks, painter=painter, notes=notes)


class Recorded(View):
    """The original's observations. State `s` shows number `which[s]` of them."""

    kind = "original"

    def __init__(self, space: gym.Space[Any], observations: Iterable[Any], which: Ints) -> None:
        self._space, self._observations, self._which = pickled(space), list[Any](), which
        for observation in observations:
            self._observations.append(snapshot(observation))
            if len(self._observations) == 1:
                self.nbytes = max(8, _size(observation))
                if self.nbytes * (int(which[-1]) + 1) > MAX_RECORDED_BYTES:
                    raise ValueError("the observations of all states would take over the limit of 2 GiB")

    def space(self) -> gym.Space[Any]:
        space: gym.Space[Any] = pickle.loads(self._space)
        return space

    def __call__(self, states: Ints) -> Any:
        return self._take(self._which.take(states))

    def each(self, states: Ints) -> Sequence[Any]:
        return [snapshot(self._observations[number]) for number in self._which.take(states).tolist()]

    @cached_property
    def _take(self) -> Callable[[Ints], Any]:
        return _taker(self.space(), self._observations)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_take"}


def _taker(space: gym.Space[Any], observations: list[Any]) -> Callable[[Ints], Any]:
    """A function that picks out some of `observations` as one batch, laid out as Gymnasium's are."""
    if isinstance(space, spaces.Dict):
        named = {name: _taker(part, [each[name] for each in observations]) for name, part in space.items()}
        return lambda numbers: {name: take(numbers) for name, take in named.items()}
    if isinstance(space, spaces.Tuple):
        parts = [_taker(part, [each[at] for each in observations]) for at, part in enumerate(space)]
        return lambda numbers: tuple(take(numbers) for take in parts)
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        table = np.array(observations, space.dtype)
        return lambda numbers: table.take(numbers, axis=0)
    objects = np.fromiter(observations, object, len(observations))
    return lambda numbers: tuple(objects.take(numbers).tolist())


def _size(observation: Any) -> int:
    if isinstance(observation, dict | tuple):
        return sum(map(_size, observation.values() if isinstance(observation, dict) else observation))
    return int(getattr(observation, "nbytes", 8))
