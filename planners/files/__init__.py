"""Policies, Q-tables and solutions in files."""

from planners.files.policies import load_policy
from planners.files.solutions import load_solution, save_solution

__all__ = ["load_policy", "load_solution", "save_solution"]
