"""Compiled baseline learners, and experiments that score any learner exactly over many seeds."""

from planners.learners.curves import Curves, Training
from planners.learners.experiments.results import Results
from planners.learners.experiments.runner import ExperimentError, experiment
from planners.learners.intervals import Interval
from planners.learners.rule import PerVisit
from planners.learners.settings import LEARNERS
from planners.learners.training import train

__all__ = [
    "LEARNERS",
    "Curves",
    "ExperimentError",
    "Interval",
    "PerVisit",
    "Results",
    "Training",
    "experiment",
    "train",
]
