PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# Only the modules that are used get compiled, on first use.
export PYTHONDONTWRITEBYTECODE :=

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/hf-lowmt demo

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
