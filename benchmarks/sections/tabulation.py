"""Models made from running code: a MiniGrid environment, and a Python function."""

import pickle
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any

import envpool
import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np

from benchmarks.tables import Row, Seconds, Table, compared
from benchmarks.timing import Settings, require_agreement, timed, timed_warm
from gridmdp_envs import MDP, tabulate

_BATCH = 256
_SURVEY_LIMITS = {"MiniGrid": 20_000, "BabyAI": 5000}


def tabulation(settings: Settings) -> Table:
    """`tabulate` and the steps of its result, and `MDP.from_function`."""
    name = "MiniGrid-DoorKey-8x8-v0" if settings.scale == 1 else "MiniGrid-DoorKey-5x5-v0"
    ours = timed(lambda: partial(tabulate, gym.make(name), gamma=0.99, seeds=[0]))
    theirs = timed(lambda: partial(_plain_search, name))
    truth = ours.answer
    require_agreement("the live states", MDP.from_env(truth).live.sum(), theirs.answer, 0)
    rows = [
        {"call": f"`tabulate`, {name}, {theirs.answer:,} states"}
        | compared(ours.seconds, {"peer": theirs.seconds}),
        *_steps(name, truth, settings),
        _from_function(settings),
    ]
    return Table(
        "Models from running code",
        "The peers are, in order: a breadth-first search that pickles the environment; MiniGrid's own `step`;"
        " EnvPool's MiniGrid; and the calls of the user's function alone.",
        rows,
    )


def _plain_search(name: str) -> int:
    """The number of states in which an episode goes on."""

    def key(env: Any) -> object:
        return env.grid.encode().tobytes(), tuple(env.agent_pos), env.agent_dir, env.carrying is None

    first = gym.make(name).unwrapped
    first.reset(seed=0)
    seen, queue = {key(first)}, [pickle.dumps(first)]
    for saved in queue:
        for action in range(7):
            env = pickle.loads(saved)
            env.step_count = 0
            if not env.step(action)[2] and key(env) not in seen:
                seen.add(key(env))
                queue.append(pickle.dumps(env))
    return len(queue)


def _steps(name: str, truth: gym.Env[Any, Any], settings: Settings) -> list[Row]:
    actions = np.random.default_rng(settings.seed).integers(7, size=(settings.count(400, 10), _BATCH))

    def per_step(envs: Any, batches: Any) -> Seconds:
        envs.reset()
        return Seconds(
            timed_warm(lambda: sum(not envs.step(each) for each in batches)).seconds / batches.size
        )

    assert truth.spec is not None
    ours = per_step(gym.make_vec(truth.spec, _BATCH), actions)
    peers = {
        "MiniGrid": per_step(gym.wrappers.Autoreset(gym.make(name)), actions[:20].ravel()),
        "EnvPool": per_step(envpool.make_gymnasium(name, num_envs=_BATCH), actions),
    }
    return [
        {"call": f"a step of one of {_BATCH}, image included, beside {peer}"} | compared(ours, {"peer": time})
        for peer, time in peers.items()
    ]


def _from_function(settings: Settings) -> Row:
    size, demand = settings.count(2000, 20), [0.1, 0.2, 0.4, 0.2, 0.1]

    def step(stock: int, order: int) -> Iterator[tuple[float, int, float, bool]]:
        held = min(stock + order, size)
        for wanted, probability in enumerate(demand):
            sold = min(wanted, held)
            yield probability, held - sold, 4.0 * sold - 2.0 * order - 0.1 * held, False

    ours = timed_warm(partial(MDP.from_function, step, 0, range(20), gamma=0.95))
    theirs = timed_warm(lambda: sum(len(list(step(s, a))) for s in ours.answer.states for a in range(20)))
    return {"call": f"`MDP.from_function`, inventory of {size:,}"} | compared(
        ours.seconds, {"peer": theirs.seconds}
    )


def minigrid_ids(settings: Settings) -> Table:
    """Every id that MiniGrid registers, with the layout of seed 0."""
    names = [name for name in gym.registry if name.startswith(("MiniGrid-", "BabyAI-"))]
    rows: list[Row] = []
    for name in names if settings.scale == 1 else names[:1]:
        began = perf_counter()
        try:
            truth = tabulate(
                gym.make(name), gamma=0.99, seeds=[0], max_states=_SURVEY_LIMITS[name.split("-")[0]]
            )
            result: Row = {"states": MDP.from_env(truth).n_states}
        except (ValueError, gym.error.Error) as error:
            result = {"refused": str(error).split(". ")[0]}
        rows.append({"id": name, "time": Seconds(perf_counter() - began), **result})
    return Table("MiniGrid's ids", f"With `seeds=[0]` and these `max_states`: {_SURVEY_LIMITS}.", rows)
