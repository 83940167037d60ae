"""What a data set keeps of its problem, and its export to Minari."""

import re
import shutil
import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.observations import View
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.showing import Unseeable
from gridmdp_envs.sources.source import same_problem
from gridmdp_envs.sources.tabulate import Recorded
from planners.scoring.agents import Behaviour, uniform_table
from planners.scoring.flow import total
from planners.scoring.optimum import optimum
from planners.scoring.within_limit import episodes, within_limit
from planners.solvers.evaluation import policy_values
from planners.solvers.problem import adapt


class Provenance(NamedTuple):
    """A problem as it was when the data were collected.

    Attributes:
        view: The observations of the states in the data, or `None` if the states do not decide them.
        spec: The environment's spec as JSON, or `None`. It need not give this model again.
    """

    mdp: MDP
    horizon: int | None
    first_action: int
    view: View | None
    spec: str | None

    def show(self, states: Ints) -> Any:
        """The observations of `states`, as one batch."""
        if self.view is None:
            raise ValueError(
                "a wrapper of this environment has a memory or noise, so these states do not decide the"
                " observations: collect on gridmdp_envs.tabulate(env), whose states hold it"
            )
        return self.view(states)


def provenance(adapter: Adapter, horizon: int | None, states: Ints, next_states: Ints) -> Provenance:
    """Observations that pass through wrappers are recorded now, since a wrapper's statistics may move."""
    view, spec = adapter.view, None
    with suppress(Unseeable):
        if view is None and adapter.seeing() is adapter:
            is_met = np.zeros(adapter.dynamics.n_states, bool)
            is_met[states] = is_met[next_states] = True
            shown = adapter.observations(np.flatnonzero(is_met).tolist())
            view = Recorded(adapter.space, shown, np.cumsum(is_met) - 1)
    if isinstance(adapter.env, gym.Env) and (made := adapter.env.spec) is not None:
        with suppress(TypeError, ValueError):  # it holds a function
            is_whole = all(wrapper.kwargs is not None for wrapper in made.additional_wrappers)
            kwargs = {name: _listed(value) for name, value in made.kwargs.items()}
            spec = replace(made, max_episode_steps=horizon, kwargs=kwargs).to_json() if is_whole else None
    return Provenance(adapter.dynamics, horizon, adapter.first_action, view, spec)


def _listed(value: object) -> object:
    """A range of map seeds, or an array, as JSON can hold it."""
    return np.asarray(value).tolist() if isinstance(value, range | np.ndarray | np.generic) else value


def write_minari(data: Any, origin: Provenance, dataset_id: str, metadata: dict[str, Any]) -> Any:
    """Store the `Dataset` `data` without loss. Each step's info has its `state` and `probability`."""
    try:
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.serialization import serialize_space
        from minari.storage import get_dataset_path
    except ImportError as error:
        raise ImportError("to_minari needs the minari extra: pip install 'gridmdp[minari]'") from error

    if not re.fullmatch(r"[-\w]+(/[-\w]+)*-v\d+", dataset_id):
        raise ValueError(f"a Minari id is [namespace/]name-v<number>, such as 'noisy-v0', not {dataset_id!r}")
    metadata = {name: value for name, value in metadata.items() if value is not None}
    buffers = []
    for first, last in pairwise([*np.flatnonzero(data.steps == 0), len(data)]):
        steps, states = slice(first, last), np.append(data.states[first], data.next_states[first:last])
        buffers.append(
            EpisodeBuffer(
                observations=_with_listed_text(origin.show(states)),
                actions=data.actions[steps] + origin.first_action,
                rewards=data.rewards[steps],
                terminations=data.terminated[steps],
                truncations=data.truncated[steps],
                infos={"state": states, "probability": np.append(np.nan, data.probabilities[steps])},
            )
        )
    assert origin.view is not None  # or `show` has raised
    try:
        serialize_space(space := origin.view.space())
    except NotImplementedError:
        raise ValueError(
            f"Minari cannot store observations from {space}: collect under a wrapper that shows only"
            " Gymnasium's own spaces, such as MiniGrid's ImgObsWrapper"
        ) from None
    spec, judge = _true_spec(origin), metadata.get("eval_env", metadata.get("env"))
    if "expert_policy" in metadata and spec is None and judge is None:
        raise ValueError("this problem cannot be made again from a spec, so expert_policy needs an eval_env")
    scores = _reference_scores(origin.mdp, origin.horizon) if judge is None else _scores_in(judge)
    if "expert_policy" in metadata:
        scores.pop("ref_max_score", None)  # Minari works out the expert's
    scores |= {name: metadata[name] for name in ("ref_min_score", "ref_max_score") if name in metadata}
    settings = {
        "env": spec,
        "observation_space": space,
        "action_space": gym.spaces.Discrete(origin.mdp.n_actions, start=origin.first_action),
        "jpeg_encoding": False,
    }
    folder = get_dataset_path(dataset_id)
    is_new = not folder.exists()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"`?\w+`? is (set to )?None")  # one for each keyword left out
            stored = minari.create_dataset_from_buffers(dataset_id, buffers, **settings | metadata)
        stored.storage.update_metadata(scores)  # as keywords, they would be dropped where there is no spec
    except BaseException:
        if is_new:  # or half a data set would use up the id
            shutil.rmtree(folder, ignore_errors=True)
        raise
    return stored


def _with_listed_text(batch: Any) -> Any:
    """`batch` with lists of strings in place of tuples, which Minari takes for the parts of a `Tuple`."""
    if isinstance(batch, dict):
        return {name: _with_listed_text(part) for name, part in batch.items()}
    if isinstance(batch, tuple):
        return list(batch) if isinstance(batch[0], str) else tuple(map(_with_listed_text, batch))
    return batch


def _true_spec(origin: Provenance) -> EnvSpec | None:
    """The spec, if it makes the same model. JSON loses a `Tile`, and a spec knows nothing of later edits."""
    if origin.spec is not None:
        with suppress(Exception):  # whatever an environment raises, it cannot be made again
            spec = EnvSpec.from_json(origin.spec)
            with gym.make(spec) as again:
                return spec if same_problem(adapt(again).dynamics, origin.mdp) else None
    return None


def _scores_in(env: Any) -> dict[str, Any]:
    """The reference scores of an environment, a spec or an id, if it has an exact model."""
    env = gym.make(env) if isinstance(env, str | EnvSpec) else env
    try:
        adapter = adapt(env)
        mdp = adapter.dynamics
    except (TypeError, ValueError):
        return {}
    return _reference_scores(mdp, adapter.time_limit)


def _reference_scores(mdp: MDP, horizon: int | None) -> dict[str, Any]:
    """The expected returns of the uniform random policy and of the best one, unless one is infinite."""
    mdp = mdp.replace(gamma=1)
    if horizon is None:
        scores: Any = total(mdp.initial, policy_values(mdp, uniform_table(mdp))), optimum(mdp).start_value
    else:
        figures = within_limit(mdp, episodes(mdp, Behaviour(uniform_table(mdp)), horizon), horizon)
        scores = figures["expected_return"], figures["best_return"]
    return {"ref_min_score": scores[0], "ref_max_score": scores[1]} if np.isfinite(scores).all() else {}
