PYTHON ?= python3
COHORT ?= ../shared/data/cohort/cohort.csv
SLIDES ?= ../shared/data/slides
BIN := .venv/bin

.PHONY: demo test test-slow lint setup model experiments benchmark

demo: setup
	$(BIN)/napari-glioma demo

test: setup
	$(BIN)/pytest

test-slow: setup
	$(BIN)/pytest -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

model: setup
	$(BIN)/napari-glioma train $(COHORT) --recipe experiments/bundled.toml --by scanned_at --out runs/model
	rm -rf napari_glioma/model/bundled
	mkdir napari_glioma/model/bundled
	cd runs/model && cp -R card.json heads.safetensors seen.json folds ../../napari_glioma/model/bundled

experiments: setup
	$(BIN)/python -m experiments $(COHORT) $(SLIDES) --out runs/experiments

benchmark: setup
	$(BIN)/python -m benchmarks $(SLIDES) --out runs/benchmarks

setup: .venv/installed
	@sh scripts/system-packages.sh

.venv/installed: pyproject.toml
	@PYTHON=$(PYTHON) sh scripts/system-packages.sh
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[pyqt6,dev]"
	touch $@
