"""The model of an environment."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.sources import toy_text
from gridmdp_envs.sources.wrappers import AnyEnv, members, model_source

_imported: "WeakKeyDictionary[AnyEnv, tuple[toy_text.Snapshot, MDP]]" = WeakKeyDictionary()


def model_of(env: Any, gamma: float | None, initial: ArrayLike | None = None) -> MDP:
    """What `MDP.from_env` returns."""
    source = model_source(env)
    mdp = getattr(source, "mdp", None)
    if not isinstance(mdp, MDP):
        toy_text.check_supported(source)
        gamma = getattr(source, "gamma", None) if gamma is None else gamma
        if gamma is None:
            raise ValueError(f"{type(source).__name__} has no discount of its own: pass gamma=")
        snapshot, mdp = _imported.get(source, (None, None))
        if snapshot is None or mdp is None or not snapshot.matches(source):  # its `P` can be edited
            mdp = MDP(gamma=gamma, **toy_text.read(source))
            _imported[source] = toy_text.Snapshot(source), mdp
    for index, member in enumerate(members(env)):
        other = model_of(member, gamma)
        pairs = zip((*mdp.outcomes, mdp.initial), (*other.outcomes, other.initial), strict=True)
        if not all(np.array_equal(*pair) for pair in pairs) or (gamma is None and other.gamma != mdp.gamma):
            raise ValueError(
                f"member {index} of the vector environment is another problem than member 0:"
                " pass, or wrap, each member by itself"
            )
    return mdp.replace(gamma=gamma)
