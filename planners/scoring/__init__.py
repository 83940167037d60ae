"""Ground truth for any agent: exact scores, and regret while it learns."""

from planners.scoring.exact import score
from planners.scoring.mistakes import Mistake
from planners.scoring.parts import PartScore
from planners.scoring.plans import by_step
from planners.scoring.record import RecordRegret
from planners.scoring.report import Score
from planners.scoring.tables import action_values, evaluate, occupancy, policy_table

__all__ = [
    "Mistake",
    "PartScore",
    "RecordRegret",
    "Score",
    "action_values",
    "by_step",
    "evaluate",
    "occupancy",
    "policy_table",
    "score",
]
