PYTHON ?= python3
BIN := .venv/bin
QUICK := --observer bob --effort 0.25

.PHONY: demo test lint bench

# An audit that finds a leak exits with status 1. The first two are meant to.
demo: .venv/.run
	@rm -rf runs/demo
	$(BIN)/whosaw run scenarios/ring.toml --out runs/demo/ring
	$(BIN)/whosaw audit runs/demo/ring --html runs/demo/ring.html; test $$? -eq 1
	@printf '\nWhat one shop learns of the other, as published and as deployable:\n\n'
	$(BIN)/whosaw audit scenarios/slope-one-published.toml $(QUICK) --html runs/demo/published.html \
		> runs/demo/published.txt; test $$? -eq 1
	$(BIN)/whosaw audit scenarios/slope-one.toml $(QUICK) --html runs/demo/deployable.html \
		> runs/demo/deployable.txt
	@echo; head -n 4 runs/demo/published.txt; grep -A 1 '^  \* ' runs/demo/published.txt
	@echo; head -n 4 runs/demo/deployable.txt
	@echo 'The reports are runs/demo/published.html, deployable.html and ring.html.'

test: .venv/.dev
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ROWS picks rows by words, and --write among them puts the figures into the docs.
bench: .venv/.run .peers/.ready
	WHOSAW_PEERS=$(CURDIR)/.peers/bin/python $(BIN)/python benchmarks/run.py $(ROWS)

.peers/.ready: benchmarks/peers.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet --requirement $<
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.run
