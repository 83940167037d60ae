"""Plots, GIFs and text of problems, agents and results."""
