PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

# A models folder beside the checkout saves the download.
ifneq ($(wildcard ../shared/models),)
export DOORPOST_MODELS_DIR ?= $(abspath ../shared/models)
endif
# The tests that need real footage run only where it is at hand. See docs/figures.md.
ifneq ($(wildcard ../shared/data),)
export TEST_DATA_DIR ?= $(abspath ../shared/data)
endif

.PHONY: gpu install demo test lint constraints

install: $(READY)

demo: $(READY)
	$(BIN)/doorpost demo

test: $(READY)
	$(BIN)/python -m pytest -n 3 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The CPU and GPU wheels own the same files, so all must go before either can come.
gpu: $(READY)
	$(BIN)/pip uninstall --quiet --yes onnxruntime onnxruntime-gpu faiss-cpu faiss-gpu faiss-gpu-cuvs
	$(BIN)/pip install --quiet --constraint constraints.txt --requirement requirements-gpu.txt
	DOORPOST_ENGINE__DEVICE=cuda $(BIN)/doorpost doctor

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .cache/constraints
	.cache/constraints/bin/pip install --quiet ".[demo,dev]"
	.cache/constraints/bin/pip freeze --exclude doorpost > constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[demo,dev]"
	touch $@
