"""The exact table of a running environment.

A private copy is put back into each state, and takes each action under every sequence of random draws.

- `draws` and `clock` stand in for its generator and its step counters.
- `attributes` finds, saves and restores what changes, and `replay` takes the steps.
- `search` visits the states, and `checks` compares them with real episodes.
- `published` tests a `P`, `numbering` merges and names the states, and `assembly` makes the model.
- `job` says what to tabulate, and `tabulated` drives all the rest.
"""
