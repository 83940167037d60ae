"""Every form of agent, as one table of action probabilities."""

import reprlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints, frozen
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.wrappers import wrapper_chain
from planners.scoring.cache import per_model
from planners.scoring.flow import fewest_steps
from planners.scoring.observer import Observation, Observer, chunk_size
from planners.solvers.policies import as_probabilities, policy_actions
from planners.solvers.problem import Problem
from planners.solvers.results import AverageSolution, HorizonSolution, Solution

_REPEATED_QUESTIONS = 1000  # exploring 1% of the time among four actions escapes once in 2,000 scores
_SAME_PROBABILITY = 1e-6
_USUAL_ACTION_TYPES = frozenset({int, np.int64, np.int32, np.int8})
_NO_PLAN: Ints = frozen(np.empty((0, 0), np.int8))


class Model(Protocol):
    """A Stable-Baselines3 algorithm or policy."""

    def predict(self, observation: Observation) -> object:
        """The action for an observation."""


Agent: TypeAlias = ArrayLike | Callable[..., object] | Model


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


def agent_policy(problem: Problem, mdp: MDP, agent: Agent) -> Behaviour:
    """The policy of any agent on `problem`, whose model is `mdp`.

    A callable or a Stable-Baselines3 model is asked only about the live states that an episode can
    reach; elsewhere the table is uniform. A finite-horizon plan goes on with its first row.
    """
    if isinstance(problem, Adapter):
        problem = problem.env or mdp
    if isinstance(agent, HorizonSolution):
        return _planned(mdp, agent.policy)
    if _is_stable_baselines(agent):
        from planners.scoring.sb3_models import model_probabilities  # only now, since it loads PyTorch

        return _questioned(problem, mdp, partial(model_probabilities, agent))
    if callable(agent) and not isinstance(agent, Solution | AverageSolution):
        return _questioned(problem, mdp, partial(_steady_answers, agent))
    return Behaviour(as_probabilities(mdp, _by_state(problem, agent)))


def _by_state(problem: Problem, agent: Any) -> Any:
    """`agent` with a row for each state, if it is an array laid out like the map; otherwise as it is."""
    shape = np.shape(agent)
    if len(shape) in (2, 3) and not isinstance(problem, MDP):
        source = wrapper_chain(problem)[-1]
        if shape[:2] == getattr(source, "shape", None):
            return np.reshape(agent, (-1, *shape[2:]))
    return agent


def _questioned(problem: Problem, mdp: MDP, ask: Callable[[Observer, MDP, Ints], Floats]) -> Behaviour:
    table = uniform_table(mdp).copy()
    states = np.flatnonzero(mdp.live & (fewest_steps(mdp) < np.inf))
    if len(states):
        table[states] = ask(Observer(problem, mdp), mdp, states)
    return Behaviour(as_probabilities(mdp, table))


@per_model
def uniform_table(mdp: MDP) -> Floats:
    """`(S, A)`, the policy that picks evenly among the available actions."""
    table: Floats = mdp.available / mdp.available.sum(axis=1, keepdims=True)
    return frozen(table)


def _is_stable_baselines(agent: object) -> bool:
    return "stable_baselines3" in sys.modules and any(
        kind.__module__.startswith("stable_baselines3.") for kind in type(agent).__mro__
    )


def _planned(mdp: MDP, plan: Ints) -> Behaviour:
    if not len(plan):
        raise ValueError("a plan for horizon=0 takes no action, so there is nothing to score")
    if plan.max() >= mdp.n_actions or not mdp.available.all():  # it may have been made for another problem
        for actions in plan:
            policy_actions(mdp, actions)
    return Behaviour(as_probabilities(mdp, plan[0]), plan)


def _steady_answers(
    agent: Callable[[Observation], object], observer: Observer, mdp: MDP, states: Ints
) -> Floats:
    """A callable's probabilities in `states`, which it must give again each time it is asked."""
    questions = np.arange(len(states) + max(len(states), _REPEATED_QUESTIONS)) % len(states)
    first = np.empty((len(states), mdp.n_actions))
    size = chunk_size(mdp.n_actions)
    with observer.showing(states[questions]) as observations:
        for begin in range(0, len(questions), size):
            asked = questions[begin : begin + size]
            rows = _answers(agent, observations, mdp, states[asked])
            new = slice(max(0, len(states) - begin))
            first[asked[new]] = rows[new]
            changed = np.abs(rows - first.take(asked, axis=0)) > _SAME_PROBABILITY
            if changed.any():
                state = states[asked[changed.any(axis=1).argmax()]]
                raise ValueError(
                    f"the agent gave different answers for {mdp.state_name(state)}, so it"
                    " samples or has a memory. Have it return its action probabilities, or its greedy action;"
                    " for a Q-table, pass greedy(q, explore=...)"
                )
    return first


def _answers(
    agent: Callable[[Observation], object], observations: Iterator[Observation], mdp: MDP, states: Ints
) -> Floats:
    n_actions, listed = mdp.n_actions, states.tolist()
    rows = np.zeros((len(states), n_actions))
    certain: list[int] = []  # flat places in `rows`, filled in at once
    for i, observation in enumerate(islice(observations, len(states))):
        try:
            given: Any = agent(observation)
        except Exception as error:
            error.add_note(f"raised by the agent when it was shown {mdp.state_name(listed[i])}")
            raise
        answer = int(given) if type(given) in _USUAL_ACTION_TYPES else _plain(given)
        if type(answer) is int and 0 <= answer < n_actions:
            certain.append(i * n_actions + answer)
        elif isinstance(answer, list) and len(answer) == n_actions:
            rows[i] = answer
        else:
            raise ValueError(
                f"for {mdp.state_name(listed[i])} the agent returned {reprlib.repr(given)}, which is neither"
                f" an action from 0 to {n_actions - 1} nor {n_actions} probabilities"
            )
    rows.put(certain, 1)
    return rows


def _plain(answer: Any) -> int | list[float] | None:
    """A whole number or a flat list from a NumPy or PyTorch value, batched or not; otherwise `None`."""
    answer = getattr(answer, "probs", answer)  # a categorical distribution
    try:
        numbers = np.array(answer.tolist() if hasattr(answer, "tolist") else answer)
    except ValueError:  # ragged
        return None
    if numbers.dtype.kind not in "biuf" or numbers.squeeze().ndim > 1:
        return None
    listed: list[float] = numbers.ravel().tolist()
    if len(listed) != 1 or (numbers.ndim and numbers.dtype.kind == "f"):
        return listed
    return int(listed[0]) if float(listed[0]).is_integer() else None
