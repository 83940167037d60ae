"""The model: one immutable table of outcomes that environments sample and planners solve."""

from gridmdp_envs.model.mdp import MDP
from gridmdp_envs.model.outcomes import Outcomes
from gridmdp_envs.model.view import Transitions
from gridmdp_envs.model.wrappers import time_limit, wrapper_chain

__all__ = ["MDP", "Outcomes", "Transitions", "time_limit", "wrapper_chain"]
