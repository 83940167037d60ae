"""The model: one immutable table of outcomes that environments sample and planners solve."""

from gridmdp_envs.model.mdp import MDP
from gridmdp_envs.model.outcomes import Outcomes
from gridmdp_envs.model.parts import Parts
from gridmdp_envs.model.transitions import Transitions

__all__ = ["MDP", "Outcomes", "Parts", "Transitions"]
