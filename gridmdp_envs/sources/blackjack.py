"""The exact model of Gymnasium's `Blackjack-v1`.

The deck is endless and the dealer does not peek, so the hidden card can as well be drawn when the player
sticks. A state is then the observation `(total, dealer's card, usable ace)`, with one more word where
that is not enough: "natural" for a 21 of two cards, if the rules favour one, and "win", "draw" or "loss"
once the hand is over.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, TypeAlias

from gymnasium.envs.toy_text import BlackjackEnv

from gridmdp_envs.model import MDP
from gridmdp_envs.model.names import Listed
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import shallow_copy
from gridmdp_envs.sources.function import explore
from gridmdp_envs.sources.painters import OwnPictures
from gridmdp_envs.sources.source import Source, Visit
from gridmdp_envs.sources.tabulation.attributes import Findings
from gridmdp_envs.sources.tabulation.branching import Forbidden
from gridmdp_envs.sources.tabulation.draws import Draws
from gridmdp_envs.sources.tabulation.job import Job
from gridmdp_envs.sources.tabulation.replay import Replay

Hand: TypeAlias = tuple[Any, ...]

_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_NATURAL = "natural"
_STICK, _HIT = range(2)


class Blackjack(Source):
    """The environment, with none of its code overridden."""

    shows_all = True  # a natural looks like any other 21, and is played in the same way

    def __init__(self, env: Any) -> None:
        self._rules = env.natural, env.sab
        self.mdp = blackjack_model(*self._rules)
        self.painter = OwnPictures((BlackjackEnv(), list(self.mdp.states)), _placed)

    @staticmethod
    def reads(env: object) -> bool:
        """Whether `env` is of this family."""
        return wrappers.follows(env, BlackjackEnv)

    def visit(self, layers: Sequence[Any], states: Sequence[int], thorough: bool) -> Iterator[Visit]:
        placed = [shallow_copy(layers[0], player=None, dealer=None)]  # the cards say more than a state does
        placed[0].np_random = Forbidden()
        return (Visit(state, placed, observation(self.mdp.states[state])) for state in states)

    def locate(self, layers: Sequence[Any]) -> int:
        return self.mdp.index(_hand_of(layers[0]))

    def describes(self, layers: Sequence[Any]) -> bool:
        env, *inner = layers
        return not inner and self.reads(env) and (env.natural, env.sab) == self._rules


class BlackjackReplay(Replay):
    """Under wrappers that change it, the copy plays by the model: its real hands are far too many."""

    def __init__(self, job: Job, findings: Findings, draws: Draws) -> None:
        super().__init__(job, findings, draws)
        self.base.__class__ = _Modelled
        self.base.player = self.base.dealer = None

    def describe(self, owners: Sequence[tuple[str, Any]]) -> tuple[Hashable, ...]:
        label, env = next(owner for owner in owners if isinstance(owner[1], BlackjackEnv))
        dealt = env if isinstance(env, _Modelled) else shallow_copy(env, hand=_hand_of(env))
        return super().describe([*owners, (label, dealt)])

    def settings(self, label: str, owner: object, owners: Container[int]) -> Hashable:
        if isinstance(owner, BlackjackEnv):
            return ("natural", owner.natural), ("sab", owner.sab)
        return super().settings(label, owner, owners)


class _Modelled(BlackjackEnv):
    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        start = _starts(self.natural or self.sab)
        self.hand = list(start)[self.np_random.choice(len(start), p=list(start.values()))]
        return observation(self.hand), {}

    def step(self, action: int) -> Any:
        outcomes = list(_step(self.sab, self.hand, action))
        drawn = self.np_random.choice(len(outcomes), p=[outcome[0] for outcome in outcomes])
        _, self.hand, reward, over = outcomes[drawn]
        return observation(self.hand), reward, over, False, {}

    def render(self) -> Any:
        return BlackjackEnv.render(_dealt(self, self.hand))  # type: ignore[no-untyped-call]


def _hand_of(env: Any) -> Hand:
    total, ace = 0, 0
    for card in env.player:
        total, ace = _with_card(total, ace, card)
    is_natural = total == 21 and len(env.player) == 2 and (env.natural or env.sab)
    return total, env.dealer[0], ace, *[_NATURAL] * is_natural, *["loss"] * (total > 21)


def _placed(table: tuple[Any, list[Hand]], state: int) -> Any:
    return _dealt(table[0], table[1][state])


def _dealt(env: Any, hand: Hand) -> Any:
    """The environment with cards that look like `hand`."""
    total, shown, ace = observation(hand)
    env.player, env.dealer = [1, total - 11] if ace else [total], [shown]
    env.dealer_top_card_suit, env.dealer_top_card_value_str = "S", {1: "A", 10: "K"}.get(shown, str(shown))
    return env


def blackjack_model(natural: bool, sab: bool) -> MDP:
    """Blackjack under the environment's two keywords, undiscounted. Its goals are the wins."""
    model = explore(partial(_step, sab), _starts(natural or sab), (_STICK, _HIT), max_states=10_000)
    model |= {"states": _Hands(model["states"]), "actions": ("stick", "hit")}
    return MDP(gamma=1, goals=lambda state: state[-1] == "win", **model)


@cache
def _starts(favours_naturals: bool) -> dict[Hand, float]:
    start: dict[Hand, float] = defaultdict(float)
    for first, second, shown in product(_CARDS, repeat=3):
        total, ace = _with_card(*_with_card(0, 0, first), second)
        mark = (_NATURAL,) if total == 21 and favours_naturals else ()
        start[total, shown, ace, *mark] += _CARDS[first] * _CARDS[second] * _CARDS[shown]
    return start


def observation(name: Hand) -> tuple[int, int, int]:
    """What the environment shows in the state with this name."""
    return name[0], name[1], name[2]


class _Hands(Listed):
    def words(self, name: Any) -> str:
        total, shown, ace, *mark = name
        hand = "a natural" if mark == [_NATURAL] else f"{'soft' if ace else 'hard'} {total}"
        result = f", a {mark[0]}" if mark and mark != [_NATURAL] else ""
        return f"{hand} against {'an ace' if shown == 1 else shown}{result}"

    def stand_ins(self) -> Mapping[int, int]:
        return {self.index(name): self.index(observation(name)) for name in self if name[-1] == _NATURAL}


def _step(sab: bool, state: Hand, action: int) -> Iterator[tuple[float, Hand, float, bool]]:
    total, shown, ace = observation(state)
    if action == _HIT:
        for card, chance in _CARDS.items():
            higher, usable = _with_card(total, ace, card)
            bust = higher > 21
            yield chance, (higher, shown, usable, *["loss"] * bust), -1.0 if bust else 0.0, bust
        return
    rewards: dict[float, float] = defaultdict(float)
    for hidden, chance in _CARDS.items():
        dealt = _with_card(*_with_card(0, 0, shown), hidden)
        for dealer, share in _dealer_scores(*dealt).items():
            reward = float((total > dealer) - (total < dealer))
            if state[-1] == _NATURAL:
                reward = float(dealt[0] != 21) if sab else 1.5 * reward
            rewards[reward] += chance * share
    for reward, chance in rewards.items():
        result = "win" if reward > 0 else "loss" if reward < 0 else "draw"
        yield chance, (total, shown, ace, result), reward, True


def _with_card(total: int, ace: int, card: int) -> tuple[int, int]:
    """A hand's total, and whether an ace counts as 11 in it, after one more card."""
    hard = total - 10 * ace + card
    return (hard + 10, 1) if (ace or card == 1) and hard <= 11 else (hard, 0)


@cache
def _dealer_scores(total: int, ace: int) -> dict[int, float]:
    """The chance of each score on which the dealer ends from this hand. Going bust scores 0."""
    if total >= 17:
        return {total if total <= 21 else 0: 1.0}
    scores: dict[int, float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for score, share in _dealer_scores(*_with_card(total, ace, card)).items():
            scores[score] += chance * share
    return scores
