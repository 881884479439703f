PYTHON ?= python3
BIN := .venv/bin
NEWEST := $(CURDIR)/.tools/newest
PARALLEL := --numprocesses 2 --dist loadfile
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest $(PARALLEL)

.PHONY: demo test test-slow test-newest lint docs install

demo: install
	$(BIN)/qganalysis demo -o demo-output

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

# The newest Python that the dependencies allow, a plain install, and no pins.
test-newest:
	rm -rf $(NEWEST)
	micromamba create --yes --quiet --prefix $(NEWEST) --channel conda-forge python=3.14 pip pytorch-cpu
	$(NEWEST)/bin/pip install --quiet ".[test]"
	$(NEWEST)/bin/qganalysis demo -o $(NEWEST)/demo-output
	OMP_NUM_THREADS=1 $(NEWEST)/bin/pytest $(PARALLEL) -m "not slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning docs site

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
