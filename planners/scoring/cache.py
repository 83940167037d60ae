"""Remembering what depends only on the problem."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from gridmdp_envs.model import MDP

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def per_model(
    function: Callable[Concatenate[MDP, _Arguments], _Result],
) -> Callable[Concatenate[MDP, _Arguments], _Result]:
    """Keep each result for as long as its model lives. A result must not refer to the model."""
    results: WeakKeyDictionary[MDP, dict[object, _Result]] = WeakKeyDictionary()

    @wraps(function)
    def cached(mdp: MDP, /, *args: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        known, key = results.get(mdp) or results.setdefault(mdp, {}), (args, *keywords.items())
        if key not in known:
            known[key] = function(mdp, *args, **keywords)
        return known[key]

    return cached
