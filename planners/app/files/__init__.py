"""Policies, Q-tables and solutions in files."""

from planners.app.files.policies import load_policy
from planners.app.files.solutions import load_solution, save_solution

__all__ = ["load_policy", "load_solution", "save_solution"]
