PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# Only the modules that are used get compiled, on first use.
export PYTHONDONTWRITEBYTECODE :=

# A folder of corpora, as for the recipes.
DATA ?= ../shared/data
KHASI := $(DATA)/wmt-indic-eng-kha

.PHONY: demo test test-gpu bench-gpu lint

demo: .venv/installed
	$(BIN)/hf-lowmt demo

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal
	if command -v nvidia-smi >/dev/null; then $(MAKE) test-gpu; fi

test-gpu: .venv/installed-dev
	$(BIN)/python -m pytest -m gpu tests/test_gpu.py

bench-gpu: .venv/installed-dev
	rm -rf runs/bench-gpu
	$(BIN)/python benchmarks/train_command.py $(DATA)/few-pairs/eng-kha --out runs/bench-gpu --device cuda
	$(BIN)/python benchmarks/translation_speed.py runs/bench-gpu/systems/trained/model $(KHASI)/train.eng_Latn.gz
	$(BIN)/python benchmarks/training_throughput.py $(KHASI) --presets tiny small base nllb-600m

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
