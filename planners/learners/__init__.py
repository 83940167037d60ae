"""Compiled baseline learners, and experiments that score any learner exactly over many seeds."""

from planners.learners.curves import Curves, Training
from planners.learners.intervals import Interval
from planners.learners.results import Results

__all__ = ["Curves", "Interval", "Results", "Training"]
