"""`train`: a built-in learner over many seeds, scored exactly as it learns."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count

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

    The learner is told gamma, the time limit, the range of the rewards and which actions are available.
    Its defaults depend on nothing else, and the result's `settings` shows them. It bootstraps at a
    truncation but not at a termination, and breaks ties at random. Seeds run on threads, and a seed's
    result depends neither on the other seeds nor on the checkpoints.

    Args:
        problem: An environment or an `MDP`. Its model is sampled; the environment is left as it is.
        learner: One of `planners.learners.LEARNERS`, such as `"q_learning"`.
        steps: Environment steps for each seed, up to 10^11. Dyna-Q's replays do not count.
        episodes: Episodes for each seed, in place of `steps`. Each one's return and length is recorded,
            and checkpoints and schedules go by episodes too.
        seeds: A count, for seeds 0, 1, ...; or the seeds themselves, all different and below 2^32. There
            may be up to 100,000.
        gamma: The discount, in place of the problem's own. A problem that has none needs it.
        checkpoints: How often the policy is scored, at even intervals and at most once a step or episode.
        horizon: Episodes are truncated after this many steps. By default it is the environment's time
            limit, and 1000 for an `MDP`. PSRL and UCBVI need one, and so does an infinite optimum.
        **settings: `step_size` and `explore`, the chance of a uniformly random action, are each a number
            from 0 to 1, a geometric decay `(first, last)`, or a function of the fraction done. Those are
            read at up to 1000 even points. `step_size` may also be a `PerVisit`. `initial_value` is a
            number, or `"optimistic"` for the spread of the rewards. Double Q also has `optimism`, Dyna-Q
            `planning_steps` (up to 100,000), actor-critic `actor_step_size`, SARSA(lambda) `trace_decay`,
            PSRL `prior_scale` and UCBVI `bonus`. The last two have no `step_size` or `initial_value`.

    Raises:
        ValueError: Before anything runs, if the results would take over 2 GiB, or the plan of PSRL or
            UCBVI over 512 MiB, at 8 bytes for each step of the time limit, state and action.
        TypeError: If the learner has no such setting.

    Warns:
        UserWarning: If no goal can be reached; or if, at gamma 1, the action gaps of all steps take over
            512 MiB, so that `cumulative_regret` is `None`.
    """
    chosen, budget, adapter = seed_list(seeds), Budget.of(steps, episodes, checkpoints), adapt(problem)
    mdp, horizon = adapter.mdp(gamma), episode_limit(adapter, horizon)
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
