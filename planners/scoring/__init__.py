"""Ground truth for any agent: exact scores, and regret while it learns."""

from planners.scoring.exact import score
from planners.scoring.mistakes import Mistake
from planners.scoring.record import RecordRegret
from planners.scoring.report import Score

__all__ = ["Mistake", "RecordRegret", "Score", "score"]
