PYTHON ?= python3
VENV ?= .venv
RELEASES ?= ../shared/releases/*.jsonl.xz
BIN := $(VENV)/bin
# Many containers set this. Each process that a test or a benchmark starts would then compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint lowest newest faults kills fuzz soak replay bench

demo: $(VENV)/.installed
	@$(BIN)/python examples/demo.py

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --dist worksteal -m "not external"

# Also the tests that need PostgreSQL, a browser, or a real server or installer.
test-all: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo, which crawls, searches and compares, on the lowest versions that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv --clear build/lowest
	$(PYTHON) .ci/lowest.py > build/lowest/constraints.txt
	build/lowest/bin/pip install --quiet --constraint build/lowest/constraints.txt '.[apprise,postgres]'
	timeout 300 build/lowest/bin/python examples/demo.py --folder build/lowest/demo
	build/lowest/bin/listwatch check --schema > /dev/null

# The demo on the newest Python that conda-forge has. With CC set so, a dependency that needs a compiler fails.
newest:
	rm -rf build/newest
	micromamba create --yes --quiet --prefix $(CURDIR)/build/newest --channel conda-forge python pip
	CC=false CXX=false CARGO=false build/newest/bin/python -m pip install --quiet --no-cache-dir .
	timeout 300 build/newest/bin/python examples/demo.py --folder build/newest/demo

# The long runs.

faults: $(VENV)/.installed-test
	LISTWATCH_FAULT_SEEDS=200 $(BIN)/pytest -q -n auto tests/crawl/test_faults.py tests/crawl/quick/test_mixed.py
	LISTWATCH_FAULT_SEEDS=20 $(BIN)/pytest -q -n auto tests/alerts/test_random_histories.py
	LISTWATCH_FAULT_SEEDS=100 $(BIN)/pytest -q -n auto tests/extract/sites/bucket tests/extract/sites/forge -k later_pages

kills: $(VENV)/.installed-test
	LISTWATCH_KILLS=200 $(BIN)/pytest -q -n auto tests/crawl/test_interruptions.py

fuzz: $(VENV)/.installed-test
	LISTWATCH_FUZZ_FACTOR=50 $(BIN)/pytest -q -n auto tests/extract tests/text/test_checksums.py

soak: $(VENV)/.installed-test
	$(BIN)/python -m benchmarks.soak

replay: $(VENV)/.installed-test
	$(BIN)/python -m benchmarks.replay $(RELEASES) $(ARGS)

bench: $(VENV)/.installed-test
	$(BIN)/python -m benchmarks.run $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
