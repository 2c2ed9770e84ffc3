PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint demo bench

test: .venv/dev-ready
	$(BIN)/pytest -q -n auto

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The first file has a bug, so its check must exit 1. The second is the repair.
demo: .venv/ready
	$(BIN)/stateward check examples/faulty/seat-hold.yaml; test $$? -eq 1
	$(BIN)/stateward check examples/seat-hold.yaml

bench: .venv/dev-ready
	$(BIN)/python benchmarks/spin.py --write
	$(BIN)/python benchmarks/executor.py
	$(BIN)/python benchmarks/audit.py
	$(BIN)/python benchmarks/fuzz.py
	$(BIN)/python benchmarks/fuzz.py --peer --seeds 3
	$(BIN)/python benchmarks/stored.py
	$(BIN)/python benchmarks/shrinking.py

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/dev-ready: .venv/ready
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
