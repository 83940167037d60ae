"""`train`: a built-in learner over many seeds, scored exactly as it learns."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count

from gridmdp_envs.model.numbers import whole_number
from planners.learners.curves import Training, Trial, joined
from planners.learners.loop import Stop, Trainer
from planners.learners.rule import Setting
from planners.learners.settings import Baseline
from planners.learners.task import Budget, Seeds, Task, episode_limit, seed_list, spec_of
from planners.scoring.agents import Behaviour
from planners.scoring.optimum import warn_if_goal_unreachable
from planners.solvers.policies import greedy
from planners.solvers.problem import Problem, adapt


def train(
    problem: Problem,
    learner: str,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: Seeds,
    gamma: float | None = None,
    checkpoints: int = 100,
    horizon: int | None = None,
    **settings: Setting,
) -> Training:
    """Run a built-in learner once for each seed, and record the exact regret of its greedy policy.

    A seed's result depends neither on the other seeds nor on the checkpoints.

    Args:
        problem: An environment or an `MDP`. Its model is sampled; the environment is left as it is.
        learner: One of `planners.learners.LEARNERS`, such as `"q_learning"`.
        steps: Environment steps for each seed.
        episodes: Episodes for each seed, in place of `steps`. Each one's return and length is recorded.
        seeds: A count, for seeds 0, 1, ...; or the seeds themselves.
        gamma: The discount, in place of the problem's own.
        checkpoints: How often the policy is scored, at even intervals and at most once a step or episode.
        horizon: Episodes are truncated after this many steps. By default it is the environment's time
            limit, and 1000 for an `MDP`.
        settings: `step_size` and `explore`, each a number, a geometric decay `(first, last)` or a function
            of the fraction done, and `step_size` also a `PerVisit`; `initial_value`; `planning_steps` for
            Dyna-Q; `actor_step_size` for actor-critic; `trace_decay` for SARSA(lambda); `prior_scale`
            for PSRL; `optimism` for double Q; `bonus` for UCBVI.
    """
    chosen, budget, adapter = seed_list(seeds), Budget.of(steps, episodes, checkpoints), adapt(problem)
    mdp = adapter.mdp(gamma)
    horizon = episode_limit(adapter) if horizon is None else whole_number("horizon", horizon, 1)
    baseline = Baseline(learner, settings, spec_of(mdp, horizon), budget.length)
    budget.check_size(len(chosen), len(chosen) * baseline.table_size)
    warn_if_goal_unreachable(mdp, horizon)
    task, stop = Task.of(mdp, horizon, budget), Stop()

    threads = ThreadPoolExecutor(min(cpu_count(), len(chosen)))
    try:
        runs = list(threads.map(lambda seed: run_baseline(task, baseline, seed, stop), chosen))
    finally:
        stop.requested = True
        threads.shutdown(wait=False, cancel_futures=True)
    fields, q = joined(runs)
    return Training(learner, f"{baseline.description} {task.description}", np.array(chosen), **fields, q=q)


def run_baseline(task: Task, baseline: Baseline, seed: int, stop: Stop) -> Trial:
    """One seed, ending with its Q-table."""
    trainer, mdp = Trainer(task, baseline, seed), task.mdp
    scored, regret = b"", np.inf
    for index, until in enumerate(task.budget.checkpoints.tolist()):
        trainer.learn(until, stop)
        q = baseline.q(trainer.tables, trainer.memory)
        policy, now = greedy(q), trainer.progress
        if policy.tobytes() != scored:
            scored = policy.tobytes()
            regret = task.regret(Behaviour(policy) if q.ndim == 2 else Behaviour(policy[0], policy))
        trainer.trial.record(index, now.step, regret, now.reward + now.episode_reward, now.episodes, now.lost)
    q[..., mdp.available & ~mdp.live[:, None]] = 0  # it never acts there, so these were never updated
    return trainer.trial._replace(final=q.copy())
