"""Exact planners, and the scores and baselines that they make possible."""
