"""Gymnasium's ids, and the environments of other packages."""

import difflib
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

import gridmdp_envs
from gridmdp_envs import SUITE
from gridmdp_envs.model.numbers import fraction, whole_number
from gridmdp_envs.sources.adapter import Adapter
from planners.app.cli.options import check_keywords, flag
from planners.solvers.problem import adapt

_OWN_OPTIONS = ("gamma", "reset_seeds")
_MOST_SEEDS = 100_000


def registered_id(text: str) -> str | None:
    """The id that `text` spells, in any letter case or in short, like `maze`; `None` for a file.

    As in `gym.make`, `module:id` first imports the module that registers the id.
    """
    if text in gym.registry:
        return text
    path, wanted = Path(text).expanduser(), text
    if path.exists() and not path.is_dir():
        return None
    if found := re.fullmatch(r"([A-Za-z_][\w.]*):(\w.*)", text):
        module, wanted = found.groups()
        sys.path.append(str(Path.cwd()))  # last, so that a file here hides no installed package
        with _blaming(f"cannot import {module}"):
            importlib.import_module(module)
        if wanted in gym.registry:
            return wanted
    spellings: dict[str, str] = {}  # of ids with the same short form, ours wins, and then the latest
    for name in sorted(gym.registry, key=lambda name: (name in SUITE, gym.spec(name).version or 0)):
        short = name.removesuffix(f"-v{gym.spec(name).version}")
        spellings |= {form.lower(): name for form in (name, short, short.removeprefix("GridMDP-"))}
    if wanted.lower() in spellings:
        return spellings[wanted.lower()]
    close = difflib.get_close_matches(wanted.lower(), spellings, n=1, cutoff=0.75)
    advice = "'gridmdp list' shows our ids, and MODULE:ID finds another package's"
    advice = f"did you mean {spellings[close[0]]}?" if close else advice
    raise ValueError(f"{text!r} is neither an id nor a map file; {advice}")


def foreign_problem(name: str, given: dict[str, Any], limit: int | None) -> Adapter:
    """Another package's environment, made with the keywords in `given` and read by the adapter."""
    with _blaming(f"{name} cannot be loaded"):
        entry = gym.spec(name).entry_point
        parameters = inspect.signature(entry if callable(entry) else load_env_creator(str(entry))).parameters
    named = [keyword for keyword, its in parameters.items() if its.kind is not its.VAR_KEYWORD]
    takes_any = len(named) < len(parameters)
    passed_on = [keyword for keyword in given if takes_any and flag(keyword).startswith("--set ")]
    check_keywords(name, given, dict.fromkeys([*_OWN_OPTIONS, *named, *passed_on]))
    keywords = {keyword: value for keyword, value in given.items() if keyword not in _OWN_OPTIONS}
    for keyword in keywords.keys() & parameters:
        if isinstance(parameters[keyword].default, bool) and keywords[keyword] not in (True, False):
            raise ValueError(f"{flag(keyword)} must be true or false, not {keywords[keyword]!r}")
    if "gamma" in given:
        fraction("gamma", given["gamma"])
    seeds = given.get("reset_seeds")
    if seeds is not None and whole_number("--reset-seeds", seeds, 1) > _MOST_SEEDS:
        raise ValueError(f"--reset-seeds can be at most {_MOST_SEEDS:,}, not {seeds:,}")
    with _blaming(f"{name} cannot be made{f' with {keywords}' if keywords else ''}"):
        env = gym.make(name, max_episode_steps=limit, **keywords)
    if seeds is None:
        return adapt(env)
    return adapt(gridmdp_envs.tabulate(env, gamma=given.get("gamma"), seeds=range(seeds)))


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    """Other people's code can fail in any way, and that is not the command's crash."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{what}: {error!r}") from None
