"""An environment that counts its episodes or its steps may be another one later, as the blocking maze is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gridmdp_envs.sources.tabulation.checks import check_episodes, check_statistics
from gridmdp_envs.sources.tabulation.replay import Job, Refusal, owners_in
from gridmdp_envs.sources.tabulation.search import Search, rounded
from gridmdp_envs.sources.wrappers import layers_of

_OLD = 10**9 + 7


def check_over_time(search: Search, run: Callable[[Job], Search]) -> None:
    """Check real episodes. If numbers carry over from one to the next, `run` must not depend on them."""
    job = search.job
    env = job.copy()[0][0]
    owners = [owner for _, owner in owners_in([env])]

    def numbers() -> dict[tuple[int, str], Any]:
        env.reset(seed=job.seeds[0] if job.seeds else 0)
        return {
            (index, name): value
            for index, owner in enumerate(owners)
            for name, value in vars(owner).items()
            if type(value) in (int, float, np.int64, np.float64) and name != "_np_random_seed"
        }

    young = numbers()
    check_episodes(search, env)
    check_statistics(search)
    drifts = {
        slot: value - young[slot] for slot, value in numbers().items() if young.get(slot, value) != value
    }
    if not drifts:
        return
    for (index, name), drift in drifts.items():
        vars(owners[index])[name] += _OLD if drift > 0 else -_OLD
    try:
        later = _table(run(replace(job, layers=layers_of(env), left_out=[])))
    except (ValueError, LookupError, ArithmeticError):
        later = None
    if later != _table(search):
        names = " or ".join(name for _, name in drifts)
        raise Refusal(
            f"{job.title} changes from episode to episode with its attribute {names}, so no one table"
            " describes it. Make reset set that attribute, and tabulate each phase by itself"
        )


def _table(search: Search) -> object:
    rows = [(state.replay.look(state.arrival), [*map(rounded, state.rows or ())]) for state in search.states]
    return search.initial, search.time_limit, rows
