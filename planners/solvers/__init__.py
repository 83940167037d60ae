"""The planners, one algorithm a file."""
