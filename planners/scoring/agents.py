"""Every form of agent, as one table of action probabilities."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints, frozen
from gridmdp_envs.sources.adapter import Adapter
from planners.scoring import callables, lookups
from planners.scoring.cache import per_model
from planners.scoring.flow import fewest_steps
from planners.solvers.policies import as_probabilities, policy_actions
from planners.solvers.problem import Problem, adapt
from planners.solvers.results import AverageSolution, HorizonSolution, Solution

_NO_PLAN: Ints = frozen(np.empty((0, 0), np.int8))


class Predictor(Protocol):
    """A Stable-Baselines3 model."""

    def predict(self, observation: Any) -> object:
        """The action for an observation."""


Agent: TypeAlias = ArrayLike | Mapping[Any, Any] | Callable[..., object] | Predictor


class Behaviour(NamedTuple):
    """What an agent does in every state.

    Attributes:
        table: `(S, A)` probabilities, followed once `plan` has run out.
        plan: `(T, S)` actions for the first T steps; T is 0 unless the agent depends on time.
        notes: What a report must say about this agent, in full sentences.
    """

    table: Floats
    plan: Ints = _NO_PLAN
    notes: tuple[str, ...] = ()


def adapt_for(problem: Problem, agent: Agent | None) -> Adapter:
    """The adapter of `problem` whose states hold all that `agent` reads, such as a stack of frames."""
    adapter = adapt(problem)
    if _is_stable_baselines(agent):
        return adapter.seeing(masks=_is_maskable(agent))
    reads = _is_function(agent) or (agent is not None and lookups.goes_by_observation(adapter, agent))
    return adapter.seeing() if reads else adapter


def agent_policy(adapter: Adapter, mdp: MDP, agent: Agent) -> Behaviour:
    """The policy of any agent on the problem of `adapter`, whose model is `mdp`.

    A callable or a Stable-Baselines3 model is asked only about the live states that an episode can
    reach; elsewhere the table is uniform. A finite-horizon plan goes on with its first row.
    """
    if isinstance(agent, HorizonSolution):
        return _planned(mdp, agent.policy)
    if adapt_for(adapter, agent) is not adapter:
        raise ValueError(
            "the agent reads a wrapper's memory, which is no part of this model: pass"
            " gridmdp_envs.tabulate(env), whose states hold it"
        )
    if not (_is_function(agent) or _is_stable_baselines(agent)):
        return Behaviour(as_probabilities(mdp, lookups.by_state(adapter, agent)))
    table, notes = uniform_table(mdp).copy(), tuple[str, ...]()
    states = np.flatnonzero(mdp.live & (fewest_steps(mdp) < np.inf))
    if len(states) and _is_stable_baselines(agent):
        from planners.scoring import sb3_models  # only now, since it loads PyTorch

        table[states] = sb3_models.probabilities(agent, adapter, states, _is_maskable(agent))
        notes = sb3_models.notes(agent, mdp)
    elif len(states) and callable(agent):
        table[states] = callables.probabilities(agent, adapter, states)
    return Behaviour(as_probabilities(mdp, table), notes=notes)


@per_model
def uniform_table(mdp: MDP) -> Floats:
    """`(S, A)`, the policy that picks evenly among the available actions."""
    table: Floats = mdp.available / mdp.available.sum(axis=1, keepdims=True)
    return frozen(table)


def _is_function(agent: object) -> bool:
    return callable(agent) and not isinstance(agent, Solution | AverageSolution | HorizonSolution)


def _is_stable_baselines(agent: object) -> bool:
    return "stable_baselines3" in sys.modules and _comes_from("stable_baselines3.", agent)


def _is_maskable(agent: object) -> bool:
    return _comes_from("sb3_contrib.common.maskable.", getattr(agent, "policy", agent))


def _comes_from(package: str, agent: object) -> bool:
    return any(kind.__module__.startswith(package) for kind in type(agent).__mro__)


def _planned(mdp: MDP, plan: Ints) -> Behaviour:
    if not len(plan):
        raise ValueError("a plan for horizon=0 takes no action, so there is nothing to score")
    if plan.max() >= mdp.n_actions or not mdp.available.all():  # it may have been made for another problem
        for actions in plan:
            policy_actions(mdp, actions)
    return Behaviour(as_probabilities(mdp, plan[0]), plan)
