PYTHON ?= python3
DATA ?= ../shared/data
COHORT ?= $(DATA)/cohort/cohort.csv
SLIDES ?= $(DATA)/slides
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

model: setup runs/encoders/folds-123/encoder-int8.onnx runs/encoders/folds-45/encoder-int8.onnx
	$(BIN)/napari-glioma train $(COHORT) --recipe experiments/bundled.toml --by scanned_at --out runs/model \
		--glioma $(DATA)/vienna/vienna.csv --not-glioma $(DATA)/not-glioma/not-glioma.csv
	rm -rf napari_glioma/model/bundled
	mkdir napari_glioma/model/bundled
	cd runs/model && cp -R *.json *.safetensors *.onnx folds ../../napari_glioma/model/bundled

runs/encoders/folds-%/encoder-int8.onnx: | setup
	OMP_NUM_THREADS=1 $(BIN)/python -m experiments.distil $(DATA) --folds $$(echo $* | sed 's/./& /g') --out $(@D)

experiments: setup
	$(BIN)/python -m experiments $(DATA) --out runs/experiments

benchmark: setup
	$(BIN)/python -m benchmarks $(SLIDES) --out runs/benchmarks

setup: .venv/installed
	@sh scripts/system-packages.sh

.venv/installed: pyproject.toml
	@PYTHON=$(PYTHON) sh scripts/system-packages.sh
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. This happens once, and on Linux takes about 7 GB, most of it torch's CUDA libraries."
	$(BIN)/python -m pip install --editable ".[pyqt6,dev]"
	touch $@
