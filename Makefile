PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: sweep test test-slow lint install

# The AdvML demo. Pass options as in: make sweep ARGS="--trials 30"
sweep: $(INSTALLED)
	$(BIN)/python -m orchestrator.sweep advml $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest -m "not slow" $(ARGS)

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
