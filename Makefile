# Every target sets up what it needs, in .venv. Simulators go into the user's cache on first use.

PYTHON ?= python3
PRESET ?= small
OUT ?= build
BIN := .venv/bin
READY := .venv/.ready
EXTRAS := .venv/.extras
# PyTorch is in neither lock, as its dependencies differ between its CPU and GPU builds.
TORCH ?= torch==2.13.0
# There is a worker for each core, so threads within one would only compete.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto
# Packages are compiled as they are first imported. Without that, each command starts slowly.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help setup demo test accept formal long regress mutate fuzz area-model verilog cosim benchmark lint lock pictures clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  make %-10s %s\n", $$1, $$2}'

setup: $(READY) ## Install the locked packages and the ni1000 command into .venv

demo: $(READY) ## Train on bundled digits, write Verilog and co-simulate it
	$(BIN)/ni1000 demo --preset "$(PRESET)" -o "$(OUT)/demo"

test: $(READY) ## Run the tests
	$(PYTEST) --maxprocesses 4 --dist loadfile -m "not accept and not formal" $(ARGS)

accept: $(EXTRAS) ## Run the slow checks, with ONNX and PyTorch; those on real data need ../shared/data
	$(PYTEST) --maxprocesses 4 --dist loadfile -m "accept and not long" $(ARGS)

formal: $(READY) ## Prove the buses, the buffers and the arithmetic
	$(PYTEST) -m "formal and not long" tests/formal $(ARGS)

long: $(EXTRAS) ## Run the slowest checks and proofs, which accept and formal leave out
	$(PYTEST) --maxprocesses 4 -m long $(ARGS)

regress: $(READY) ## Run the long random regression, and report its coverage
	$(BIN)/python -m tests.regression $(ARGS)

mutate: $(READY) ## Plant faults in the core, and count those that the regression catches
	$(BIN)/python -m tests.mutation $(ARGS)

fuzz: $(READY) ## Fuzz the layer list, model files, TOML files and the C driver, with a new seed
	$(BIN)/python -m tests.fuzz $(ARGS)

area-model: $(READY) ## Check the area model against synthesis; ARGS=--fit fits it again
	$(BIN)/python -m tests.area $(ARGS)

verilog: $(READY) ## Write build/ni1000.v [PRESET=...]
	$(BIN)/ni1000 verilog --preset "$(PRESET)" -o "$(OUT)" $(ARGS)

cosim: $(READY) ## Co-simulate: MODEL=model.npz DATA=data.npz [PRESET=...] [ARGS=...]
	$(if $(and $(MODEL),$(DATA)),,$(error give both files: make cosim MODEL=model.npz DATA=data.npz))
	$(BIN)/ni1000 cosim "$(MODEL)" "$(DATA)" --preset "$(PRESET)" $(ARGS)

benchmark: $(READY) ## Time training beside scikit-learn: DATA=images.npz
	$(if $(DATA),,$(error give labelled images: make benchmark DATA=digits-train.npz))
	$(BIN)/python benchmarks/training.py "$(DATA)"

lint: $(READY) ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lock: $(READY) ## Pin the dependencies of pyproject.toml in the two lock files
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml -o requirements.lock
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra onnx --group exporters \
		--no-header --no-annotate -c requirements.lock pyproject.toml -o requirements-extras.lock

pictures: $(READY) ## Draw docs/pictures again; it needs Graphviz's dot
	$(BIN)/python -m pip install --quiet wavedrom
	$(BIN)/python docs/pictures/waveforms.py
	for source in docs/pictures/*.dot; do dot -Tsvg $$source -o $${source%.dot}.svg || exit; done

clean: ## Remove .venv and build
	rm -rf .venv build

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ni1000 needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -r requirements.lock -e .
	@touch $@

$(EXTRAS): $(READY) requirements-extras.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile \
		-c requirements.lock -r requirements-extras.lock "$(TORCH)"
	@touch $@
