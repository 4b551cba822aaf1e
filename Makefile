PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.run
	@rm -rf runs/demo
	$(BIN)/whosaw run scenarios/ring.toml --out runs/demo
	$(BIN)/whosaw verify runs/demo
	@# The demo is meant to find a leak, which is exit status 1.
	$(BIN)/whosaw audit runs/demo; test $$? -eq 1

test: .venv/.dev
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.run
