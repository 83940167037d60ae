"""Gymnasium gridworlds that publish their full model."""

from gridmdp_envs.model import MDP

__all__ = ["MDP"]
