PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE  # the tests start many interpreters, which would each compile every module

.PHONY: demo test kernels learners test-all lint docs bench

demo: .venv/has-base
	$(BIN)/gridmdp demo

test: .venv/has-dev
	$(BIN)/pytest -n 2 --dist worksteal

# The tests' two workers would each compile these, so CI does it once beforehand.
kernels: .venv/has-dev
	$(BIN)/pytest -q tests/kernels/test_against_dense_numpy.py -k 'test_every_planner and random'

learners: .venv/has-dev
	$(BIN)/pytest -q tests/learners/test_training.py -k test_regret_matches_dense_algebra

test-all: .venv/has-dev .venv/has-sb3 .venv/has-dask .venv/has-minari
	$(BIN)/pytest -n 2 -m ''

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-docs
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet --conf-dir docs --doctree-dir build/doctrees . build/site
	@echo "The manual is at build/site/index.html"

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[$*]'
	touch $@
