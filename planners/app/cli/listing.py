"""`gridmdp list`."""

import gymnasium as gym

from gridmdp_envs import MDP, SUITE
from planners.app.cli.output import print_table


def run() -> None:
    """Print each id with its default size, discount and time limit."""
    rows = []
    for name, entry in SUITE.items():
        size = gamma = "any"
        if "mdp" not in entry.keywords:
            env = gym.make(name)
            size, gamma = "{}x{}".format(*env.get_wrapper_attr("shape")), f"{MDP.from_env(env).gamma:g}"
        rows.append((name, size, gamma, str(entry.max_episode_steps), entry.probes))
    print_table({"id": "<", "size": ">", "gamma": ">", "limit": ">", "what it probes": "<"}, rows)
    print(
        "\nA map file works too, and so does any small Gymnasium environment, such as Taxi-v4, with --gamma."
    )
