"""The planners by name. Nothing numerical is imported, so that the command's help can list them."""

# Those that find V*, and so can be compared. A title marks the ones whose iterates a textbook shows.
COMPARABLE = {
    "solve": None,
    "value_iteration": "value iteration",
    "gauss_seidel": "Gauss-Seidel",
    "prioritized_sweeping": None,
    "policy_iteration": "policy iteration",
    "modified_policy_iteration": "modified policy iteration",
    "linear_program": None,
}
PLANNERS = (*COMPARABLE, "backward_induction", "solve_average")  # these two have other criteria
