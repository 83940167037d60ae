PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-bounds test-all lint bench

demo: .venv/has-base
	$(BIN)/gridmdp demo

test: .venv/has-dev
	$(BIN)/pytest -n 2

# Between them, these tests reach every kernel.
test-bounds: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/kernels/test_against_dense_numpy.py \
		tests/solvers/test_limits_of_float64.py::test_precise_advantages_are_within_their_error \
		tests/scoring/test_differential.py::test_an_endless_task_within_its_limit \
		tests/learners/test_training.py::test_regret_matches_dense_algebra_on_random_models

test-all: .venv/has-dev .venv/has-sb3 .venv/has-dask .venv/has-minari
	$(BIN)/pytest -n 2 -m ''

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
