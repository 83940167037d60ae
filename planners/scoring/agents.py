"""Every form of agent, as one table of action probabilities."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from gridmdp_envs.model.given import is_pandas
from gridmdp_envs.sources.adapter import Adapter
from planners.scoring import batches, callables, lookups
from planners.scoring.cache import per_model
from planners.scoring.flow import fewest_steps
from planners.scoring.plans import ByStep, checked_plan
from planners.solvers.dicts import listed_rows
from planners.solvers.policies import as_probabilities
from planners.solvers.problem import Problem, adapt
from planners.solvers.results import AverageSolution, HorizonSolution, SoftSolution, Solution

_NO_PLAN: Ints = frozen(np.empty((0, 0), np.int8))


class Predictor(Protocol):
    """A Stable-Baselines3 model."""

    def predict(self, observation: Any) -> object:
        """The action for an observation."""


Agent: TypeAlias = ArrayLike | Mapping[Any, Any] | Callable[..., object] | Predictor | ByStep | SoftSolution


class Behaviour(NamedTuple):
    """What an agent does in every state.

    Attributes:
        table: `(S, A)` probabilities, followed once `plan` has run out.
        plan: `(T, S)` actions or `(T, S, A)` probabilities for the first T steps; T is 0 unless the agent
            depends on time.
        notes: What a report must say about this agent, in full sentences.
    """

    table: Floats
    plan: Ints | Floats = _NO_PLAN
    notes: tuple[str, ...] = ()

    def at(self, step: int) -> Floats:
        """The `(S, A)` probabilities after so many steps."""
        row = self.plan[step] if step < len(self.plan) else self.table
        return np.asarray(row if row.ndim == 2 else row[:, None] == np.arange(self.table.shape[1]), float)


def marked(agent: Any, batched: bool) -> Any:
    """`agent`, with the user's word on whether a function takes batches. Other agents need none."""
    takes_batches = batched and _is_function(agent) and not _is_stable_baselines(agent)
    return batches.Batched(agent) if takes_batches else agent


def own_steps(agent: object) -> int | None:
    """The number of steps that a policy by step is made for; `None` for other agents."""
    return len(agent.policy) if isinstance(agent, ByStep | HorizonSolution) else None


def adapt_for(problem: Problem, agent: Agent | None) -> Adapter:
    """The adapter of `problem` whose states hold all that `agent` reads, such as a stack of frames."""
    adapter = adapt(problem)
    if _is_stable_baselines(agent):
        return adapter.seeing(masks=_is_maskable(agent))
    if agent is None or own_steps(agent) is not None:
        return adapter
    reads = _is_function(agent) or lookups.goes_by_observation(adapter, agent)
    return adapter.seeing() if reads else adapter


def agent_policy(adapter: Adapter, mdp: MDP, agent: Agent) -> Behaviour:
    """The policy of any agent on the problem of `adapter`, whose model is `mdp`.

    A callable or a Stable-Baselines3 model is asked only about the live states that an episode can
    reach; elsewhere the table is uniform. A finite-horizon plan goes on with its first row.
    """
    if isinstance(agent, ByStep | HorizonSolution):
        plan = checked_plan(mdp, agent)
        return Behaviour(as_probabilities(mdp, plan[0]), plan)
    if adapt_for(adapter, agent) is not adapter:
        raise ValueError(
            "the agent reads a wrapper's memory, which is no part of this model: pass"
            " gridmdp_envs.tabulate(env), whose states hold it"
        )
    if not (_is_function(agent) or _is_stable_baselines(agent)):
        return Behaviour(as_probabilities(mdp, lookups.by_state(adapter, agent)))
    return _asked(adapter, mdp, agent, mdp.live & (fewest_steps(mdp) < np.inf), uniform_table(mdp))


def whole_policy(adapter: Adapter, mdp: MDP, agent: Agent) -> tuple[Behaviour, Bools]:
    """The policy in every live state, and the `(S,)` states for which the agent has no answer.

    Only states that none of its episodes reach can be among them: a dict may leave those out, and a
    function may fail there.
    """
    policy, unanswered = agent_policy(adapter, mdp, agent), np.zeros(mdp.n_states, bool)
    if _is_function(agent) or _is_stable_baselines(agent):
        unanswered = mdp.live & (fewest_steps(mdp) == np.inf)
        with suppress(Exception):
            return _asked(adapter, mdp, agent, unanswered, policy.table), np.zeros_like(unanswered)
    elif isinstance(agent, Mapping) or is_pandas(agent):
        unanswered = listed_rows(mdp, lookups.by_state(adapter, agent))[1]
    return policy, unanswered


def _asked(adapter: Adapter, mdp: MDP, agent: Any, where: Bools, elsewhere: Floats) -> Behaviour:
    """The table `elsewhere`, with the answers of a function or a model in the states marked in `where`."""
    table, notes, states = elsewhere.copy(), tuple[str, ...](), np.flatnonzero(where)
    if len(states) and _is_stable_baselines(agent):
        from planners.scoring import sb3_models  # only now, since it loads PyTorch

        table[states] = sb3_models.probabilities(agent, adapter, states, _is_maskable(agent))
        notes = sb3_models.notes(agent, mdp)
    elif len(states):
        ask = batches.probabilities if isinstance(agent, batches.Batched) else callables.probabilities
        table[states] = ask(agent, adapter, states)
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
