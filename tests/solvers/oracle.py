"""Small random models, and their answers by brute force in exact fractions."""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

import gymnasium as gym
from hypothesis import strategies as st

from gridmdp_envs import MDP

NO_LIMIT = "no limit"


class TableEnv(gym.Env):
    def __init__(self, P, n_actions):
        self.P = P
        self.action_space = gym.spaces.Discrete(n_actions)


@dataclass
class Exact:
    """`table[s][a]` lists (probability, next state, reward, ends) in fractions, if `a` is available."""

    table: list
    n_actions: int

    def mdp(self, gamma):
        P = [
            {a: [(float(p), to, float(r), end) for p, to, r, end in row] for a, row in rows.items()}
            for rows in self.table
        ]
        return MDP.from_env(TableEnv(P, self.n_actions), gamma)

    def policies(self):
        return itertools.product(*self.table)

    def chain(self, policy):
        """P and r for a policy of actions or of {action: probability}."""
        n = len(self.table)
        P, r = [[Fraction(0)] * n for _ in range(n)], [Fraction(0)] * n
        for s, choice in enumerate(policy):
            for a, share in (choice if isinstance(choice, dict) else {int(choice): 1}).items():
                for p, to, reward, end in self.table[s][a]:
                    r[s] += share * p * reward
                    P[s][to] += 0 if end else share * p
        return P, r

    def values(self, policy, gamma):
        P, r = self.chain(policy)
        if gamma < 1:
            return discounted(P, r, Fraction(gamma))
        reach, gain = reachable(P), gains(P, r)
        looping = [s for s in range(len(r)) if all(s in reach[t] and sum(P[t]) == 1 for t in reach[s])]
        trend = {
            s: NO_LIMIT if gain[s] == 0 else math.copysign(math.inf, gain[s])
            for s in looping
            if any(r[t] for t in reach[s])
        }
        cut = [[0] * len(r) if s in looping else row for s, row in enumerate(P)]
        finite = discounted(cut, r, 1)
        fates = [{trend[t] for t in reach[s] if t in trend} for s in range(len(r))]
        return [
            v if not f else f.pop() if len(f) == 1 else NO_LIMIT for v, f in zip(finite, fates, strict=True)
        ]

    def optimum(self, gamma):
        """V* over the policies whose total has a limit, and whether some policy's has none."""
        columns = list(zip(*(self.values(policy, gamma) for policy in self.policies()), strict=True))
        best = [max((v for v in column if v != NO_LIMIT), default=NO_LIMIT) for column in columns]
        return best, any(NO_LIMIT in column for column in columns)

    def q(self, values, gamma, s, a):
        return sum(
            p * (r + (0 if end else Fraction(gamma) * values[to])) for p, to, r, end in self.table[s][a]
        )


def discounted(P, r, gamma):
    """Solve (I - gamma P) v = r by Gauss-Jordan elimination."""
    n = len(r)
    rows = [[Fraction(i == j) - gamma * P[i][j] for j in range(n)] + [r[i]] for i in range(n)]
    for i in range(n):
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for k in set(range(n)) - {i}:
            rows[k] = [x - rows[k][i] * y for x, y in zip(rows[k], rows[i], strict=True)]
    return [row[n] for row in rows]


def reachable(P):
    reach = [{s} | {t for t, p in enumerate(row) if p} for s, row in enumerate(P)]
    for _ in P:
        reach = [set().union(*(reach[t] for t in found)) for found in reach]
    return reach


TINY = Fraction(1, 10**60)


def gains(P, r):
    """The limit of (1 - gamma) V, recovered exactly from a gamma extremely near 1."""
    return [(TINY * v).limit_denominator(10**24) for v in discounted(P, r, 1 - TINY)]


@st.composite
def models(draw, rewards=None):
    n_states, n_actions = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    palette = rewards or draw(
        st.sampled_from([(0, 0, 1), (0, -1), (-1, -2), (0, 0, -1, 1), (-3, -1, 0, 1, 2)])
    )
    outcome = st.tuples(
        st.integers(1, 3),
        st.integers(0, n_states - 1),
        st.sampled_from(palette),
        st.sampled_from([False, False, False, False, True]),
    )

    def row():
        outcomes = draw(st.lists(outcome, min_size=1, max_size=draw(st.sampled_from([1, 1, 2, 3]))))
        total = sum(weight for weight, *_ in outcomes)
        return [(Fraction(weight, total), to, Fraction(r), end) for weight, to, r, end in outcomes]

    def rows():
        missing = draw(st.sets(st.integers(0, 3 * n_actions), max_size=n_actions - 1))
        return {a: row() for a in range(n_actions) if a not in missing}

    return Exact([rows() for _ in range(n_states)], n_actions)
