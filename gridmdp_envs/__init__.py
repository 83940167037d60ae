"""Gymnasium gridworlds that publish their full model. Importing this package registers their ids."""

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.grid.tiles import Tile
from gridmdp_envs.model import MDP
from gridmdp_envs.sources.ours import to_text
from gridmdp_envs.sources.tabulate import tabulate
from gridmdp_envs.suite import SUITE, register_suite
from gridmdp_envs.vector import GridMDPVectorEnv

__all__ = ["MDP", "SUITE", "GridMDPEnv", "GridMDPVectorEnv", "Tile", "tabulate", "to_text"]

register_suite()
