"""Expected SARSA, for the epsilon-greedy policy.

    Q(s, a) += step_size * (r + discount * sum over a' of policy(a' | s') * Q(s', a') - Q(s, a))

Van Seijen et al. (2009), "A theoretical and empirical analysis of Expected Sarsa"; section 6.6.
"""

from planners.kernels.jit import inlined
from planners.learners.rule import Moment, Rule, Tables, Transition, backup, best_value, visit
from planners.learners.rules.sarsa import defaults


@inlined
def update(tables: Tables, memory: None, step: Transition, now: Moment) -> None:
    q, after, total = tables.q, step.next_state, 0.0
    for choice in range(tables.n_choices[after]):
        total += q[after, tables.choices[after, choice]]
    expected = (1 - now.explore) * best_value(q, after) + now.explore * total / tables.n_choices[after]
    backup(q, step, expected, visit(tables, step, now))


RULE = Rule(defaults, update)
