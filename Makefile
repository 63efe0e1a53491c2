# Each target does its own set-up: a virtual environment, and Mesa's lavapipe if there is no Vulkan driver.

PYTHON ?= python3
BIN := .venv/bin
# The install is a tree of links, which is made again when a folder gains or loses a file.
SOURCES := pyproject.toml setup.cfg $(shell find core geometry shaders tools -type d -not -name __pycache__)
# These run in processes that load no other graphics library.
ENGINE_TESTS := $(addprefix tests/,engine inspector/test_chains.py passes scene_file shading surfaces test_combinations.py)

.PHONY: demo test test-system lint clean

demo: .venv/installed-view
	@$(BIN)/deltaview doctor >/dev/null 2>&1 || .ci/install driver
	$(BIN)/deltaview demo

test: .venv/installed-test
	@$(BIN)/deltaview doctor --validation >/dev/null 2>&1 || .ci/install driver validation
	@$(BIN)/python -c 'import pygraphviz' 2>/dev/null || .ci/install graphviz
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

# Slow tests, and windows, browsers, Blender, clusters and peers. .ci/run installs what these need.
test-system: .venv/installed-test-system
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m system $(ENGINE_TESTS)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m system $(addprefix --ignore=,$(ENGINE_TESTS))

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p deltaview
	$(BIN)/lint-imports

clean:
	rm -rf .venv build out *.egg-info

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "deltaview needs Python 3.11 or later")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/install venv
	$(PYTHON) -m venv .venv

.venv/installed-%: $(SOURCES) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]' --config-settings editable_mode=strict
	@touch $@
