PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-bounds test-all lint bench

demo: .venv/has-base
	$(BIN)/gridmdp demo

test: .venv/has-dev
	$(BIN)/pytest -n 2

test-bounds: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/kernels/test_against_dense_numpy.py

test-all: .venv/has-dev .venv/has-sb3 .venv/has-dask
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
