"""Every figure of a score against plain NumPy, on models of many sizes and shapes."""

import numpy as np
import pytest
from pytest import approx

from gridmdp_envs.model import MDP, Outcomes
from planners import backward_induction, score
from planners.scoring import step_gaps
from planners.scoring.optimum import action_gaps, horizon_gaps
from planners.scoring.regret import policy_regret
from planners.solvers.policies import as_probabilities

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore:no policy can reach", "ignore:no goal"
)
SHAPES = ["random", "periodic", "hubs", "chain", "acyclic", "mixed"]
ACTIONS, OUTCOMES, HORIZON = 3, 4, 25


class Table:
    """A model as `(S, A, K)` arrays. Endings lead to the last four states, of which two are goals."""

    def __init__(self, shape, n, seed, ending=0.1, decays=False):
        rng, size = np.random.default_rng(seed), (n, ACTIONS, OUTCOMES)
        here, anywhere = np.arange(n)[:, None, None], rng.integers(0, n, size)
        self.next = {
            "periodic": (anywhere // 3 * 3 + (here + 1) % 3) % (n // 3 * 3),
            "hubs": np.where(here < 3, anywhere, np.where(rng.random(size) < 0.7, anywhere % 3, here)),
            "chain": np.clip(here + rng.integers(-1, 3, size), 0, n - 1),
            "acyclic": np.minimum(here + rng.integers(1, 9, size), n - 1),
        }.get(shape, anywhere)
        self.ends = np.zeros(size, bool) | ((shape == "acyclic") & (here == n - 1))
        self.ends[..., -1] = ending > 0
        self.next = np.where(self.ends, n - 1 - anywhere % 4, self.next)
        self.p = rng.dirichlet(np.ones(OUTCOMES), size[:2]) * (1 - ending)
        self.p[..., -1] += ending
        self.reward = rng.normal(size=size) if ending else rng.random(size)
        if shape == "mixed":
            self.reward[:, 0] -= 1e9 * (rng.random((n, OUTCOMES)) < 0.05)
            self.reward[:, 1] *= 1e-6
        self.decay = rng.normal(size=size) * (rng.random(size) < 0.3) / 10 if decays else None
        self.initial = np.zeros(n)
        self.initial[:3] = [0.5, 0.3, 0.2]
        self.goals = np.arange(n) >= n - 2
        self.policy = rng.dirichlet(np.ones(ACTIONS), n) * (rng.random(size[:2]) < 0.6) + [0, 0, 1e-3]
        self.policy /= self.policy.sum(axis=1, keepdims=True)

    def mdp(self, gamma):
        columns = (part.flatten() for part in (self.p, self.next, self.reward, self.ends))
        outcomes = Outcomes(np.arange(0, self.p.size + 1, OUTCOMES), *columns)
        decay = None if self.decay is None else self.decay.flatten()
        return MDP(outcomes, ACTIONS, gamma=gamma, initial=self.initial, goals=self.goals, reward_decay=decay)

    def q(self, reward, values, gamma=1):
        return (self.p * (reward + gamma * ~self.ends * values[self.next])).sum(axis=2)

    def best_q(self, reward, gamma, steps):
        values = np.zeros(len(self.p))
        for _ in range(steps):
            values = (q := self.q(reward, values, gamma)).max(axis=1)
        return q

    def moves(self, policy):
        matrix = np.zeros((len(self.p),) * 2)
        weights = policy[..., None] * self.p * ~self.ends
        np.add.at(matrix, (np.arange(len(self.p))[:, None, None], self.next), weights)
        return matrix

    def paid(self, step):
        return self.reward if self.decay is None else self.reward - (step + 1) * self.decay

    def q_by_step(self):
        qs, values = [], np.zeros(len(self.p))
        for step in reversed(range(HORIZON)):
            qs.insert(0, self.q(self.paid(step), values))
            values = qs[0].max(axis=1)
        return np.array(qs)

    def flows(self, policies):
        """`(H, S, A, K)`, the chance of each outcome on each step."""
        mass, flows = self.initial, []
        for policy in policies:
            flows.append((mass[:, None] * policy)[..., None] * self.p)
            mass = np.bincount(self.next.ravel(), (flows[-1] * ~self.ends).ravel(), len(mass))
        return np.array(flows)

    def earned(self, policies):
        return sum((flow * self.paid(step)).sum() for step, flow in enumerate(self.flows(policies)))


def shares(result, n):
    by_state = np.zeros(n)
    by_state[result.mistakes.states] = result.mistakes.regrets
    return by_state


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("n", [10, 60, 250, 1000])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_figure(shape, n, gamma, seed=0):
    model = Table(shape, n, [n, seed])
    mdp, q = model.mdp(gamma), model.best_q(model.reward, gamma, 400)
    optimal, gaps = model.initial @ q.max(axis=1), q.max(axis=1, keepdims=True) - q
    careful = model.policy * [0, 1, 1]  # in "mixed", it never meets the huge costs
    for policy in (model.policy, careful / careful.sum(axis=1, keepdims=True)):
        result = score(mdp, policy, HORIZON)
        visits = np.linalg.solve(np.eye(n) - gamma * model.moves(policy).T, model.initial)[:, None] * policy
        value = (visits[..., None] * model.p * model.reward).sum()
        assert (result.value, result.optimal_value) == approx((value, optimal), rel=1e-9, abs=1e-7)
        assert abs(result.optimal_value - optimal) <= result.error_bound + 1e-13
        assert result.regret == result.optimal_value - result.value
        assert result.regret == policy_regret(mdp, as_probabilities(mdp, policy))
        assert shares(result, n) == approx((visits * gaps).sum(axis=1), rel=1e-6, abs=1e-7)

        flows = model.flows([policy] * HORIZON)
        won = model.ends & model.goals[model.next]
        expected = {
            "expected_return": (flows * model.reward).sum(),
            "expected_length": flows.sum(),
            "success": (flows * won).sum(),
            "failure": (flows * (model.ends & ~won)).sum(),
            "timeout": (flows[-1] * ~model.ends).sum(),
            "best_return": model.initial @ model.best_q(model.reward, 1, HORIZON).max(axis=1),
            "best_success": model.initial @ model.best_q(won, 1, HORIZON).max(axis=1),
        }
        expected["horizon_regret"] = expected["best_return"] - expected["expected_return"]
        assert {name: getattr(result, name) for name in expected} == approx(expected, rel=1e-10, abs=0)

    best = score(mdp, q.argmax(axis=1))
    assert (best.regret, len(best.mistakes), best.optimal_value) == (0, 0, best.value)


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize(("huge", "chance"), [(1e12, 0), (-1e30, 1e-25)])
@pytest.mark.parametrize("shape", ["random", "chain"])
def test_a_huge_value_that_is_rarely_or_never_met(shape, huge, chance, gamma):
    model, values = Table(shape, 600, 1), np.zeros(600)
    model.next[model.next == 300], model.reward[300] = 0, huge
    model.p[5:9, :, 1] += model.p[5:9, :, 0]
    model.p[5:9, :, 0], model.next[5:9, :, 0] = chance, 300
    for _ in range(400):
        values = (model.q(model.reward, values, gamma) * model.policy).sum(axis=1)
    mdp, q = model.mdp(gamma), model.best_q(model.reward, gamma, 400)
    result = score(mdp, model.policy)
    expected = model.initial @ values, model.initial @ q.max(axis=1)
    assert (result.value, result.optimal_value) == approx(expected, rel=1e-10)
    assert abs(result.optimal_value - expected[1]) <= result.error_bound
    assert score(mdp, q.argmax(axis=1)).regret == 0


@pytest.mark.parametrize("n", [10, 250])
@pytest.mark.parametrize("shape", SHAPES[:4])
def test_an_endless_task_within_its_limit(shape, n):
    model = Table(shape, n, n, ending=0)
    qs, flows = model.q_by_step(), model.flows([model.policy] * HORIZON)
    lost = (flows.sum(axis=3) * (qs.max(axis=2, keepdims=True) - qs)).sum(axis=(0, 2))
    result = score(model.mdp(1), model.policy, HORIZON)
    assert result.regret == result.horizon_regret == approx(lost.sum())
    assert result.regret == approx(policy_regret(model.mdp(1), model.policy, HORIZON), rel=1e-12)
    assert shares(result, n) == approx(lost)
    assert all(mistake.actions and mistake.better_actions for mistake in result.mistakes)


@pytest.mark.parametrize("n", [10, 250])
@pytest.mark.parametrize("shape", ["random", "hubs"])
def test_an_endless_task_per_step(shape, n):
    model = Table(shape, n, n, ending=0)
    mdp, q = model.mdp(1), model.best_q(model.reward, 1, 3000)
    gaps = q.max(axis=1, keepdims=True) - q
    assert action_gaps(mdp) == approx(gaps, abs=1e-8)
    frequency = model.initial @ np.linalg.matrix_power(model.moves(model.policy), 4096)
    assert shares(score(mdp, model.policy), n) == approx(frequency * (model.policy * gaps).sum(1), abs=1e-8)
    assert score(mdp, q.argmax(axis=1)).regret == 0


@pytest.mark.parametrize("decays", [False, True])
@pytest.mark.parametrize("block_bytes", [1, 8 * 30 * 7, 2**27])
def test_gaps_by_step_in_any_order_and_any_memory(block_bytes, decays, monkeypatch):
    monkeypatch.setattr(step_gaps, "_BLOCK_BYTES", block_bytes)
    model, rng = Table("random", 30, 0, decays=decays), np.random.default_rng(0)
    gaps_at, qs = horizon_gaps(model.mdp(1), HORIZON), model.q_by_step()
    steps, states = rng.integers(0, HORIZON, 200), rng.integers(0, 30, 200)
    assert gaps_at(steps, states) == approx((qs.max(axis=2, keepdims=True) - qs)[steps, states])
    with pytest.raises(ValueError, match="step must be from 0 to 24, not 25"):
        gaps_at(HORIZON, 0)


@pytest.mark.parametrize("n", [10, 250])
@pytest.mark.parametrize("shape", SHAPES[:5])
def test_rewards_that_decay(shape, n):
    model, plain = Table(shape, n, n, decays=True), Table(shape, n, n)
    mdp, best = model.mdp(0.9), model.q_by_step()[0].max(axis=1)
    result, undecayed = score(mdp, model.policy, HORIZON), score(plain.mdp(0.9), model.policy, HORIZON)
    assert result.expected_return == approx(model.earned([model.policy] * HORIZON))
    assert result.best_return == approx(model.initial @ best)
    assert (result.value, result.regret, result.best_success) == approx(
        (undecayed.value, undecayed.regret, undecayed.best_success)
    )
    assert backward_induction(mdp, HORIZON).values == approx(plain.best_q(plain.reward, 0.9, HORIZON).max(1))

    plan = backward_induction(mdp, HORIZON, gamma=1)
    assert np.abs(plan.values - best).max() <= plan.error_bound < 1e-9
    assert score(mdp, plan, HORIZON).horizon_regret == 0
    assert score(mdp, plan, HORIZON).expected_return == approx(model.initial @ best)
    short = backward_induction(mdp, 4, gamma=1)  # it goes on with its first row
    policies = np.eye(ACTIONS)[[*short.policy, *[short.policy[0]] * (HORIZON - 4)]]
    assert score(mdp, short, HORIZON).expected_return == approx(model.earned(policies))


def test_a_success_that_decays_is_taken_at_the_nearer_goal():
    # A corridor of 7 with a goal at each end. A success on step t pays 1 - 0.9 * t / 10.
    next_state = np.clip(np.arange(7)[:, None] + [1, -1], 0, 6).ravel()
    ends = np.isin(next_state, [0, 6])
    outcomes = Outcomes(np.arange(15), np.ones(14), next_state, 1.0 * ends, ends)
    mdp = MDP(outcomes, 2, gamma=1, initial=2, goals=[0, 6], reward_decay=0.09 * ends)
    result = score(mdp, np.zeros(7, int), 10)
    assert (result.expected_return, result.best_return, result.best_success) == approx((0.64, 0.82, 1))
    assert (result.value, result.regret) == (1, 0)
    assert backward_induction(mdp, 10)(2) == 1
