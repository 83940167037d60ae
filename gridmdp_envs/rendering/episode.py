"""The episode so far, as much of it as a picture shows."""

from dataclasses import dataclass, field
from typing import NamedTuple

TRAIL_LIMIT = 8192


class Step(NamedTuple):
    """One move of the agent."""

    state: int
    action: int
    next_state: int
    reward: float
    slipped: bool


@dataclass
class Episode:
    """Where the agent is, how it got there and what it has earned. `state` is `None` before a reset."""

    state: int | None = None
    trail: list[Step] = field(default_factory=list)
    steps: int = 0
    total: float = 0.0
    terminated: bool = False
    title: str = ""  # in place of the status, where no steps have been recorded

    def record(self, action: int, next_state: int, reward: float, terminated: bool, slipped: bool) -> None:
        """Add a step. A full trail is replaced by a new list of its later half."""
        if len(self.trail) >= TRAIL_LIMIT:
            self.trail = self.trail[TRAIL_LIMIT // 2 :]
        state = next_state if self.state is None else self.state
        self.trail.append(Step(int(state), int(action), int(next_state), float(reward), bool(slipped)))
        self.state, self.terminated = int(next_state), bool(terminated)
        self.steps += 1
        self.total += float(reward)

    def status(self) -> str:
        """The step count, the last reward and the undiscounted return."""
        reward = f"   reward {self.trail[-1].reward:.4g}" if self.trail else ""
        return self.title or f"step {self.steps}{reward}   return {self.total:.5g}"

    def event(self) -> str:
        """What was special about the last step, or an empty string."""
        slipped = bool(self.trail) and self.trail[-1].slipped
        return ", ".join(word for word, holds in [("slipped", slipped), ("ended", self.terminated)] if holds)
