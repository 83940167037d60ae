"""The model of Blackjack, against published values, the environment's own rules, and real hands."""

from collections import Counter
from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import blackjack as rules
from pytest import approx

import planners
from gridmdp_envs.sources.blackjack import blackjack_model, observation

KEYWORDS = pytest.mark.parametrize(("natural", "sab"), list(product([False, True], repeat=2)))
CARDS = {card: times / 13 for card, times in Counter(rules.deck).items()}


def plus(hand, card):
    """A hand of three or more cards matters only by its sum and by whether it holds an ace."""
    hand = sorted([*hand, card])
    return tuple(hand) if len(hand) < 3 else (0, int(1 in hand), sum(hand) - (1 in hand))


@cache
def dealer_endings(hand):
    if len(hand) > 1 and rules.sum_hand(hand) >= 17:
        return {(rules.score(hand), rules.is_natural(hand)): 1.0}
    endings = Counter()
    for card, chance in CARDS.items():
        endings.update({key: chance * share for key, share in dealer_endings(plus(hand, card)).items()})
    return endings


def best_value(natural, sab):
    def payoff(hand, dealer_score, dealer_natural):
        reward = rules.cmp(rules.score(hand), dealer_score)
        if rules.is_natural(hand) and sab and not dealer_natural:
            return 1
        return 1.5 if rules.is_natural(hand) and natural and not sab and reward == 1 else reward

    @cache
    def value(hand, shown):
        if rules.is_bust(hand):
            return -1
        stick = sum(chance * payoff(hand, *ending) for ending, chance in dealer_endings((shown,)).items())
        return max(stick, sum(chance * value(plus(hand, card), shown) for card, chance in CARDS.items()))

    return sum(
        CARDS[a] * CARDS[b] * CARDS[c] * value(plus([a], b), c) for a, b, c in product(CARDS, repeat=3)
    )


@pytest.mark.parametrize(("sab", "value"), [(True, -0.0431131054), (False, -0.0465559771)])
def test_known_values(sab, value):
    assert planners.solve(blackjack_model(False, sab)).start_value == approx(value, abs=1e-10)


@KEYWORDS
def test_against_a_recursion_over_hands(natural, sab):
    value = planners.solve(blackjack_model(natural, sab)).start_value
    assert value == approx(best_value(natural, sab), abs=1e-12)


@KEYWORDS
def test_real_hands_follow_the_model(natural, sab):
    mdp, env = blackjack_model(natural, sab), gym.make("Blackjack-v1", natural=natural, sab=sab).unwrapped
    policy = {seen: int(seen[0] < 18) for seen in product(range(32), range(11), range(2))}
    P, returns = mdp.P, []
    env.reset(seed=0)
    for _ in range(1500):
        seen, ended = env.reset()[0], False
        special = (natural or sab) and rules.is_natural(env.player)
        state = mdp.index((*seen, "natural") if special else seen)
        assert mdp.initial[state] > 0
        while not ended:
            outcomes = P[state][policy[seen]]
            seen, reward, ended, _, _ = env.step(policy[seen])
            (state,) = (
                to
                for _, to, *rest in outcomes
                if [observation(mdp.states[to]), *rest] == [seen, reward, ended]
            )
        assert mdp.goals[state] == (reward > 0)
        returns.append(reward)
    result, margin = planners.score(mdp, policy, horizon=30), 4 / np.sqrt(len(returns))
    assert result.expected_return == approx(np.mean(returns), abs=margin)
    assert result.success == approx(np.mean(np.array(returns) > 0), abs=margin / 2)


def test_hands_in_words():
    mdp = blackjack_model(False, True)
    words = [mdp.state_name(mdp.index(name)) for name in [(16, 10, 0), (21, 1, 1, "natural")]]
    assert words == ["hard 16 against 10", "a natural against an ace"]
    assert mdp.action_names == ("stick", "hit")
