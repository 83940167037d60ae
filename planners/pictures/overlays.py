"""From an agent to the plain arrays that pictures show."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Bools, Floats
from planners.kernels import backups
from planners.kernels.model import Model
from planners.scoring import Score, action_values, evaluate, score
from planners.scoring.agents import Agent, Behaviour, adapt_for, agent_policy
from planners.scoring.flow import fewest_steps, follow_plan
from planners.scoring.optimum import optimum
from planners.scoring.plans import ByStep
from planners.solvers.backward_induction import backward_induction
from planners.solvers.evaluation import policy_values, state_visits
from planners.solvers.problem import Problem
from planners.solvers.results import AverageSolution, HorizonSolution, Snapshot, SoftSolution, Solution

LayerChoice: TypeAlias = str | Iterable[str] | Mapping[str, ArrayLike]
Valued: TypeAlias = Solution | HorizonSolution | SoftSolution | Snapshot

LAYERS = ("values", "policy", "visits", "mistakes")
# A tie is small beside the state's own value, and beside the least reward that is paid there.
_OF_VALUE, _OF_REWARD = 1e-7, 1e-3


class Portrait:
    """An agent on a problem; by default, the optimal one. Each of the `LAYERS` is worked out on request.

    A discount is asked for only by what depends on one, so an episode alone needs no `gamma`.
    """

    def __init__(self, problem: Problem, agent: Agent | Snapshot | None, gamma: float | None) -> None:
        self._snapshot = agent if isinstance(agent, Snapshot) else None
        agent = as_agent(agent)
        self.adapter, self._gamma = adapt_for(problem, agent), gamma
        self._agent: Agent = optimum(self.adapter.mdp(gamma)) if agent is None else agent
        self.dynamics = self.adapter.dynamics if gamma is None else self.adapter.mdp(gamma)

    @cached_property
    def behaviour(self) -> Behaviour:
        """What the agent does."""
        return agent_policy(self.adapter, self.dynamics, self._agent)

    @property
    def _known(self) -> Bools:
        """The states in which the behaviour is the agent's own: a function is asked only where it can be."""
        tables = np.ndarray, list, tuple, ByStep, HorizonSolution, AverageSolution, SoftSolution
        return (fewest_steps(self.dynamics) < np.inf) | isinstance(self._agent, tables)

    @property
    def values(self) -> Floats:
        """`(S,)`: a planner's own values, or the agent's exact ones."""
        if self._snapshot is not None:
            return self._snapshot.values
        if isinstance(self._agent, Solution | HorizonSolution):
            return self._agent.values
        if isinstance(self._agent, ByStep):
            return evaluate(self.adapter, self._agent, gamma=self._gamma)
        values = policy_values(self.adapter.mdp(self._gamma), self.behaviour.table)
        return np.where(self._known, values, np.nan)

    @property
    def q(self) -> Floats:
        """`(S, A)`: a planner's own action values, one backup of a snapshot's, or the agent's exact ones."""
        _ = self.behaviour  # which refuses the result of another problem
        if isinstance(self._agent, Solution | SoftSolution):
            return self._agent.q
        if self._snapshot is not None:
            mdp = self.adapter.mdp(self._gamma)
            return backups.action_values(Model.of(mdp), self._snapshot.values.copy()).reshape(mdp.R.shape)
        return action_values(self.adapter, self._agent, gamma=self._gamma)

    @property
    def policy(self) -> Floats:
        """`(S, A)` probabilities. A solution's are spread over its tied actions."""
        table = self.behaviour.table
        if not isinstance(self._agent, Solution):
            return np.where(self._known[:, None], table, 0.0)
        q = self._agent.q
        best = np.where(np.isfinite(self._agent.values), q.max(axis=1), np.nan)[:, None]
        rewards = np.abs(self.dynamics.R)
        least = rewards.min(axis=1, keepdims=True, where=rewards > 0, initial=np.inf)
        slack = np.minimum(_OF_VALUE * np.abs(best), _OF_REWARD * least)
        tied = self._agent.optimal_actions & (q > best - slack)
        # Where time costs nothing, a move that leads nowhere ties with progress. The policy makes progress.
        with np.errstate(invalid="ignore"):
            expected = (
                self.dynamics.outcomes.probability * self._agent.values[self.dynamics.outcomes.next_state]
            )
            ahead = self.dynamics.outcomes.row_sums(expected).reshape(q.shape)
        idle = (tied & (np.abs(ahead - best) <= 10 * slack)).any(axis=1, keepdims=True)
        shown = (tied & ~idle) | (table > 0)
        shares: Floats = shown / shown.sum(axis=1, keepdims=True)
        return shares

    @property
    def choices(self) -> Bools:
        """`(S, A)`, all of a solution's tied actions, or all that the agent may take."""
        return self._agent.optimal_actions if isinstance(self._agent, Solution) else self.policy > 0

    @property
    def visits(self) -> Floats:
        """`(S,)` expected discounted visits from the start."""
        mdp, (table, plan, _) = self.adapter.mdp(self._gamma), self.behaviour
        planned, still_playing = follow_plan(mdp, plan, mdp.initial, mdp.gamma)
        visits: Floats = planned.sum(axis=1) + state_visits(mdp, table, still_playing)
        return visits

    @cached_property
    def score(self) -> Score:
        """The agent's score."""
        return score(self.adapter, self._agent, gamma=self._gamma)

    @property
    def mistakes(self) -> Floats:
        """`(S,)`, each state's share of the regret."""
        return regret_shares(self.score, self.dynamics.n_states)

    def layers(self, choice: LayerChoice) -> dict[str, ArrayLike]:
        """The layers that `choice` names, or those that it holds."""
        names = [choice] if isinstance(choice, str) else list(choice)
        for name in names:
            if name not in LAYERS:
                raise ValueError(f"there is no layer {name!r}; the layers are {', '.join(LAYERS)}")
        return dict(choice) if isinstance(choice, Mapping) else {name: getattr(self, name) for name in names}


def player(problem: Problem, agent: Agent | None, gamma: float | None) -> Portrait:
    """`agent`, or by default the optimal one: within the time limit, if the optimum is infinite."""
    portrait = Portrait(problem, agent, gamma)
    if agent is None and (horizon := portrait.adapter.time_limit):
        mdp = portrait.adapter.mdp(gamma)
        if optimum(mdp).start_value == np.inf:  # as it is for any policy that keeps earning a trifle
            return Portrait(portrait.adapter, backward_induction(mdp, horizon), gamma)
    return portrait


def as_agent(agent: Agent | Snapshot | None) -> Agent | None:
    """`agent`, or a snapshot's policy."""
    return agent.policy if isinstance(agent, Snapshot) else agent


def held_values(values: ArrayLike | Valued) -> ArrayLike:
    """`values`, or those that a planner's result holds."""
    return values.values if isinstance(values, Valued) else values


def regret_shares(result: Score, n_states: int) -> Floats:
    """`(S,)`, a score's mistakes by state."""
    if result.mistakes.states.max(initial=0) >= n_states:
        raise ValueError(f"this score is for another problem, with more than {n_states} states")
    shares = np.zeros(n_states)
    shares[result.mistakes.states] = result.mistakes.regrets
    return shares
