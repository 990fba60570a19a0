PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt
# The tests start hundreds of commands, each of which would otherwise compile the source again.
PYTEST = PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --dist worksteal
READY = $(VENV)/.ready
TOOLS = $(VENV)/.tools
# Only `lint` and `format` need Node.js. Without npm, the tests that use axe-core are skipped.
NODE_TOOLS = node_modules/.ready
AXE = $(if $(shell command -v npm),$(NODE_TOOLS))

# A models folder beside the checkout saves the download.
ifneq ($(wildcard ../shared/models),)
export DOORPOST_MODELS_DIR ?= $(abspath ../shared/models)
endif
# The tests that need real footage run only where it is at hand. See docs/figures.md.
ifneq ($(wildcard ../shared/data),)
export TEST_DATA_DIR ?= $(abspath ../shared/data)
endif

.PHONY: install demo test test-long test-proxy lint format gpu constraints

install: $(READY)

demo: $(READY)
	$(BIN)/doorpost demo

test: $(TOOLS) $(AXE)
	$(PYTEST) -n 4 -m "not long"

test-long: $(TOOLS) $(AXE)
	$(PYTEST) -n 2 -m "long $(EXCEPT)"

# Every browser test again, over HTTPS and under a path, behind nginx with deploy/nginx.conf.
test-proxy: $(TOOLS) $(AXE)
	TEST_BEHIND_PROXY=1 $(PYTEST) -n 2 -m browser

lint: $(TOOLS) $(NODE_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent format:check
	npm run --silent lint

format: $(TOOLS) $(NODE_TOOLS)
	$(BIN)/ruff check --select I --fix --quiet .
	$(BIN)/ruff format .
	npm run --silent format

# The CPU and GPU wheels own the same files, so all must go before either can come.
gpu: $(READY)
	$(BIN)/pip uninstall --quiet --yes onnxruntime onnxruntime-gpu faiss-cpu faiss-gpu faiss-gpu-cuvs
	$(INSTALL) pip==26.3.1
	$(INSTALL) --requirement requirements-gpu.txt
	DOORPOST_ENGINE__DEVICE=cuda $(BIN)/doorpost doctor

# Pins the newest versions that pyproject.toml allows, whatever their build.
constraints:
	$(PYTHON) -m venv --clear .cache/constraints
	.cache/constraints/bin/pip install --quiet ".[demo,dev,train]"
	.cache/constraints/bin/pip freeze --exclude doorpost | sed 's/+.*//' > constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable ".[demo]"
	touch $@

$(TOOLS): $(READY)
	$(INSTALL) --editable ".[demo,dev,train]"
	touch $@

$(NODE_TOOLS): package.json package-lock.json
	npm ci --include=dev --no-audit --no-fund
	touch $@
