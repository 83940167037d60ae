"""Gymnasium gridworlds that publish their full model. Importing this package registers their ids."""

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.grid.tiles import Tile
from gridmdp_envs.model import MDP
from gridmdp_envs.suite import SUITE, register_suite
from gridmdp_envs.vector import GridMDPVectorEnv
from gridmdp_envs.world import to_text

__all__ = ["MDP", "SUITE", "GridMDPEnv", "GridMDPVectorEnv", "Tile", "to_text"]

register_suite()
