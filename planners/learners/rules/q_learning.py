"""Q-learning.

    Q(s, a) += step_size * (r + discount * max Q(s', .) - Q(s, a))

Watkins & Dayan (1992), "Q-learning"; section 6.5.
"""

from planners.kernels.jit import inlined
from planners.learners.rule import (
    Moment,
    PerVisit,
    Rule,
    Setting,
    Spec,
    Tables,
    Transition,
    backup,
    best_value,
    visit,
)


def defaults(spec: Spec) -> dict[str, Setting]:
    # Large steps work off optimism and carry news from afar. Without either they would only add noise.
    far = min(max((spec.time_limit or 350) / 10, 12), 35)
    scale = max(far * spec.lookahead, 7) if spec.gamma < 1 or not spec.highest_reward else 5
    share = 1 - spec.lookahead / 2 if spec.gamma < 1 else 1  # a slight discount sheds optimism slowly
    start = share * spec.fading_optimism(spec.highest_reward)
    return {"step_size": PerVisit(scale), "explore": (share, 0.1), "initial_value": start}


@inlined
def update(tables: Tables, memory: None, step: Transition, now: Moment) -> None:
    backup(tables.q, step, best_value(tables.q, step.next_state), visit(tables, step, now))


RULE = Rule(defaults, update)
