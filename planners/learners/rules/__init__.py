"""The built-in learners, one `Rule` a file. Sections are those of Sutton & Barto (2018)."""

from planners.learners.rules import (
    actor_critic,
    double_q,
    dyna_q,
    expected_sarsa,
    monte_carlo,
    psrl,
    q_learning,
    sarsa,
    sarsa_lambda,
    ucbvi,
)

RULES = {
    "q_learning": q_learning.RULE,
    "sarsa": sarsa.RULE,
    "expected_sarsa": expected_sarsa.RULE,
    "double_q": double_q.RULE,
    "dyna_q": dyna_q.RULE,
    "actor_critic": actor_critic.RULE,
    "monte_carlo": monte_carlo.RULE,
    "sarsa_lambda": sarsa_lambda.RULE,
    "psrl": psrl.RULE,
    "ucbvi": ucbvi.RULE,
}
