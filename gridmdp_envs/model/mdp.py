"""`MDP`: a table of outcomes with its discount, start distribution and goals."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Bools, Floats, frozen
from gridmdp_envs.model.names import Names, Numbers, as_names, is_number, quoted
from gridmdp_envs.model.numbers import fraction
from gridmdp_envs.model.outcomes import Extent, Outcomes, checked, extent_of
from gridmdp_envs.model.parts import Parts, checked_parts
from gridmdp_envs.model.rewards import Reward, with_reward
from gridmdp_envs.model.states import Start, States, start_distribution, state_mask
from gridmdp_envs.model.transitions import Transitions, as_matrices

_VARIANTS_KEPT = 4


class MDP:
    """An immutable finite Markov decision process. Build one with a `from_` method.

    Every array is read-only, and is indexed by the numbers of states and actions. Wherever a state is given
    by its name, its number will do, unless some names are numbers themselves. The probabilities of a state
    and an action must sum to 1 within 5e-6, and are then normalised. A model holds at most 250 million
    pairs of a state and an action, the unavailable ones included.

    Attributes:
        n_states: S, the number of states.
        n_actions: A, the number of actions.
        states: The names of the states, in the order of their numbers. On a map one is `(row, column)`.
        actions: Likewise the names of the actions.
        outcomes: The table itself. The constructor takes over the arrays that it is given.
        gamma: The discount, from 0 to 1.
        initial: `(S,)` start distribution.
        R: `(S, A)` expected immediate rewards, `-inf` where an action is unavailable.
        available: `(S, A)` bool.
        live: `(S,)` bool, false where every action ends the episode in place and pays nothing. The
            constructor's `exits` are live even so: the agent acts in them, and other rewards reach them.
        extent: The table's longest row and the range of its rewards, on which rounding depends.
        goals: `(S,)` bool, the states in which an ending is a success, or `None` if unknown.
        reward_decay: `None`, or for each outcome what it pays less with every step: on step t, counted
            from 1, it pays `reward - t * reward_decay`. Discounted figures leave this out.
        parts: `None`, or the separate problems that the model holds, such as the maps of a family.
        absorbing: `None`, or `(S,)` bool: the states that count as endings only since they stay and pay 0.
    """

    n_states: int
    n_actions: int
    states: Names
    actions: Names
    outcomes: Outcomes
    gamma: float
    initial: Floats
    R: Floats
    available: Bools
    live: Bools
    extent: Extent
    goals: Bools | None
    reward_decay: Floats | None
    parts: Parts | None = None
    absorbing: Bools | None = None
    _variants: dict[tuple[float, bytes | None, bytes | None], Self]

    def __init__(
        self,
        outcomes: Outcomes,
        n_actions: int,
        *,
        gamma: float,
        initial: Start | None = None,
        goals: States | None = None,
        states: Sequence[Hashable] | None = None,
        actions: Sequence[Hashable] | None = None,
        reward_decay: Floats | None = None,
        parts: Parts | None = None,
        absorbing: Bools | None = None,
        exits: Bools | None = None,
    ) -> None:
        gamma = fraction("gamma", gamma)
        states = as_names(states, (len(outcomes.offsets) - 1) // n_actions, "states")
        actions = as_names(actions, n_actions, "actions")
        table = checked(outcomes, states, actions)
        rewards = table.row_sums(table.probability * table.reward).reshape(-1, n_actions)
        available = rewards > -np.inf
        if not available.all() and not (can_act := available.any(axis=1)).all():
            raise ValueError(f"state {quoted(states[can_act.argmin()])} has no available action")
        live = _live_states(table, n_actions)
        if exits is not None:
            live |= exits
        self.__setstate__(
            {
                "n_states": len(live),
                "n_actions": n_actions,
                "states": states,
                "actions": actions,
                "outcomes": table,
                "gamma": gamma,
                "initial": start_distribution(initial, states, live),
                "R": rewards,
                "available": available,
                "live": live,
                "extent": extent_of(table, len(live)),
                "goals": None if goals is None else state_mask(goals, states, "goals"),
                "reward_decay": None if reward_decay is None else reward_decay[outcomes.probability > 0],
                "parts": None if parts is None else checked_parts(parts, table, states),
                "absorbing": absorbing,
            }
        )

    @classmethod
    def from_env(
        cls,
        env: object,
        gamma: float | None = None,
        goals: States | None = None,
        *,
        initial: Start | None = None,
    ) -> "MDP":
        """The model of an environment as it really behaves, wrappers included.

        Args:
            env: Any environment that `tabulate` takes, or an object with a toy-text `P`.
            gamma: The discount. It is required unless the environment publishes a `P` and a `gamma`.
            goals: The states in which an ending is a success. They are known for our grids, toy-text and
                MiniGrid, and are never guessed.
            initial: A state or a distribution, in place of the start that `reset` gives.
        """
        from gridmdp_envs.sources.adapter import Adapter
        from gridmdp_envs.sources.source import Options

        return Adapter(env, Options(initial=initial)).mdp(gamma).replace(goals=goals, initial=initial)

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        gamma: float,
        initial: Start | None = None,
        terminal: States | None = None,
        goals: States | None = None,
        actions_first: bool | None = None,
        s_indices: ArrayLike | None = None,
        a_indices: ArrayLike | None = None,
    ) -> "MDP":
        """A model from transition and reward arrays, as other toolboxes hold them.

        Arrays may be PyTorch tensors. A pandas object goes by its labels, and a masked entry is refused.

        Args:
            P: Dense `(S, A, S)` or `(A, S, S)`, a list of A sparse matrices, or `(S*A, S)` with row
                `s * A + a` (`a * S + s` if `actions_first`).
            R: `(S,)`, paid on leaving; `(S, A)`; or shaped like `P`. `-inf` marks an unavailable action.
            gamma: The discount.
            initial: A start state or distribution; by default, even over the live states.
            terminal: States that end the episode, besides those that only self-loop at reward 0. With
                rewards by state, one pays its own reward once, unless that is what most states pay. Paying
                takes one more step, which counts towards a time limit. A reward that may or may not be
                meant to be paid is an error.
            goals: The terminal states that count as a success.
            actions_first: Required for a dense `P` with `S == A`, whose shape cannot tell.
            s_indices, a_indices: The state and the action of each row, if `P` is `(L, S)` and `R` is
                `(L,)`, as in QuantEcon. A pair that is not listed is unavailable.
        """
        from gridmdp_envs.sources.arrays import read_arrays, spread_pairs

        if s_indices is not None and a_indices is not None:
            (P, R), actions_first = spread_pairs(P, R, s_indices, a_indices), False
        elif s_indices is not None or a_indices is not None:
            raise ValueError("s_indices and a_indices go together: pass both")
        model = read_arrays(P, R, terminal, actions_first)
        return cls(gamma=gamma, **model).replace(goals=goals, initial=initial)

    @classmethod
    def from_function(
        cls,
        step: Callable[[Any, Any], Iterable[tuple[float, Any, float, bool]]],
        start: Start,
        actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        *,
        gamma: float,
        goals: States | None = None,
        max_states: int = 1_000_000,
    ) -> "MDP":
        """The model of all that can be reached from `start`. States and actions are any hashable values.

        Names that sort are numbered in sorted order, and others in the order in which they are found.

        Args:
            step: `step(state, action)` returns or yields `(probability, next_state, reward, terminated)`.
                It is called once for each pair, and never for a state in which episodes only end.
            start: A state, or a dict from state to probability.
            actions: A sequence, or a function that gives the actions of a state. Any other action is
                unavailable there.
            gamma: The discount.
            goals: The states in which an ending is a success, or a function that tells them.
            max_states: The search stops with an error beyond this many states.
        """
        from gridmdp_envs.sources.function import explore

        gamma = fraction("gamma", gamma)  # before the search, which may be long
        return cls(gamma=gamma, **explore(step, start, actions, max_states)).replace(goals=goals)

    @classmethod
    def from_table(
        cls, table: Any, *, gamma: float, initial: Start | None = None, goals: States | None = None
    ) -> "MDP":
        """A model from its outcomes, written out. States and actions are any hashable values.

        A state in which episodes only end needs no entry; any other next state without one is an error.
        Without the column `terminated`, episodes end in the states that only self-loop at reward 0.

        Args:
            table: A toy-text `P`, where `P[state][action]` lists `(probability, next_state, reward,
                terminated)`. Or a dict or DataFrame of the columns `state`, `action`, `probability`,
                `next_state`, `reward` and optionally `terminated`. A pair that is not listed is unavailable.
            gamma: The discount.
            initial: A start state, or a dict from state to probability; by default, even over live states.
            goals: The states in which an ending is a success, or a function that tells them.
        """
        from gridmdp_envs.sources.table import read_table

        return cls(gamma=gamma, initial=initial, **read_table(table)).replace(goals=goals)

    def to_arrays(self, sparse: bool = False) -> tuple[Any, Floats]:
        """New arrays `(P, R)` from which any other solver gets this model's values.

        `P` is dense `(S, A, S)`, or sparse `(S*A, S)` with row `s * A + a`. Where an ending leads
        to a live state, it is sent to one appended sink state instead, so S grows by one. A dense `P`
        of over 1 GiB is refused.
        """
        return as_matrices(self.outcomes, self.R, self.live, sparse)

    def replace(
        self,
        *,
        gamma: float | None = None,
        goals: States | None = None,
        initial: Start | None = None,
        reward: Reward | None = None,
    ) -> Self:
        """This model with another discount, goals, start or reward. All else is shared, not copied.

        Args:
            gamma: The discount, from 0 to 1.
            goals: A state, several, a mask or a function that tests a name. An episode must be able to end
                in at least one of them.
            initial: A state, a dict from state to probability, or `(S,)` probabilities.
            reward: `(S, A)`, or a function of the arrays `(state, action, next_state, reward)`, which hold
                one entry for each outcome. It must be finite. Unavailable actions and states that are not
                live stay as they are, but an array may pay an `absorbing` state, which then ends nothing.
        """
        if reward is not None:
            aimed = self.replace(goals=goals)
            return aimed._with(**with_reward(aimed, reward)).replace(gamma=gamma, initial=initial)
        gamma = self.gamma if gamma is None else fraction("gamma", gamma)
        if gamma == self.gamma and goals is None and initial is None:
            return self
        mask = None if goals is None else state_mask(goals, self.states, "goals")
        start = self.initial if initial is None else start_distribution(initial, self.states, self.live)
        # Asking twice gives the same object, so that what is cached per model is found again.
        key = gamma, None if mask is None else mask.tobytes(), None if initial is None else start.tobytes()
        variant = self._variants.get(key)
        if variant is None:
            table = self.outcomes
            if mask is not None and mask.any() and not mask[table.next_state[table.terminated]].any():
                raise ValueError("goals: no episode ends in any of these states; a goal must be terminal")
            variant = self._with(gamma=gamma, goals=self.goals if mask is None else mask, initial=start)
            for stale in list(self._variants)[:-_VARIANTS_KEPT]:
                self._variants.pop(stale, None)
            self._variants[key] = variant
        return variant

    @property
    def P(self) -> Transitions:
        """The transitions, as Gymnasium's nested dict and as a dense `(S, A, S)` array.

        The dense form is refused above 1 GiB, and where an episode ends in a live state; see `to_arrays`.
        An action that surely ends the episode in the live state where it is taken has a row of zeros.
        """
        return Transitions(self.outcomes, self.R, self.live)

    @property
    def action_names(self) -> tuple[str, ...] | None:
        """A word for each action, or `None` if they have only their numbers."""
        return None if isinstance(self.actions, Numbers) else tuple(map(self.actions.words, self.actions))

    def index(self, state: Hashable) -> int:
        """The number of the state with this name, by which every array is indexed; or a `ValueError`."""
        return self.states.index(state)

    def state_name(self, state: int) -> str:
        """The state with this number in words, such as `cell (4, 0)`."""
        return _words(self.states, state, "state")

    def action_name(self, action: int) -> str:
        """The action with this number in words, such as `up`."""
        return _words(self.actions, action, "action")

    def _with(self, **changes: object) -> Self:
        other = object.__new__(type(self))
        other.__setstate__(self.__getstate__() | changes)
        return other

    def __repr__(self) -> str:
        return f"MDP(n_states={self.n_states}, n_actions={self.n_actions}, gamma={self.gamma})"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"an MDP is immutable, so {name} cannot be set; see MDP.replace")

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Gymnasium deep-copies an environment's keywords once per wrapper

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_variants"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in (*state.values(), *state["outcomes"]):
            if isinstance(value, np.ndarray):
                frozen(value)
        vars(self).update(state, _variants={})


def _words(names: Names, number: int, kind: str) -> str:
    name = names[int(number)]
    words = names.words(name)
    return f"{kind} {words}" if is_number(name) and words == str(name) else words


def _live_states(table: Outcomes, n_actions: int) -> Bools:
    bounds = table.offsets[::n_actions]
    state = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))
    idle = table.terminated & (table.next_state == state) & (table.reward == 0)
    return ~np.logical_and.reduceat(idle, bounds[:-1])
