# Every target sets up what it needs. Only Rust and Python 3.10 or later must be installed.

PYTHON ?= python3
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/firesteel

# Shared by all clones, so that the dependencies compile once.
export CARGO_TARGET_DIR ?= $(CACHE)/target
export FIRESTEEL_SERVERS ?= $(CACHE)/servers
export PYO3_PYTHON := $(shell $(PYTHON) -c 'import sys; print(sys.executable)')
export PYO3_BUILD_EXTENSION_MODULE := 1

DEV := .venv/dev
BENCH := .venv/bench

.PHONY: build tune test test-browser test-hadoop test-catalogs test-delta-spark test-pythons faults fuzz compare lint format record names docs demo wheel check-install install-wheel bench scale race clean

build: $(DEV)/ready
	VIRTUAL_ENV=$(abspath $(DEV)) $(DEV)/bin/maturin develop --quiet --locked

# Like `build`, but optimised and with symbols for a profiler. An edit recompiles only what it touches.
tune: $(DEV)/ready
	CARGO_PROFILE_RELEASE_INCREMENTAL=true cargo rustc --quiet --locked --release --lib -- -C lto=off
	install $(CARGO_TARGET_DIR)/release/libfiresteel.$(if $(filter Darwin,$(shell uname)),dylib,so) python/firesteel/_native.abi3.so

test: build
	cargo test --locked --lib
	$(DEV)/bin/pytest --ignore=tests/hadoop --ignore=tests/catalogs --ignore=tests/ui/browser --ignore=tests/delta/beside_spark $(PYTEST_ARGS)

# The web UI in a real browser. Needs `chromium` on the PATH, or its path in CHROMIUM.
test-browser: build
	$(DEV)/bin/pytest tests/ui/browser $(PYTEST_ARGS)

# Against real Hadoop daemons. Needs a JDK of version 17 or later, and Maven.
test-hadoop: build
	$(DEV)/bin/pytest tests/hadoop $(PYTEST_ARGS)

# Against Hive's metastore with real Spark beside it, and against moto for Glue. Needs a JDK too.
test-catalogs: build .venv/spark/ready
	$(DEV)/bin/pytest tests/catalogs $(PYTEST_ARGS)

# Delta tables, in turns with Delta's own Spark. Needs a JDK too.
test-delta-spark: build .venv/delta/ready
	$(DEV)/bin/pytest tests/delta/beside_spark $(PYTEST_ARGS)

# The code that reads bytecode, on each of these interpreters.
PYTHONS ?= python3.10 python3.11 python3.12 python3.13 python3.14
test-pythons:
	for python in $(PYTHONS); do $$python tests/rdd/index_filters.py || exit; done

# Exports under injected faults; see docs/faults.md.
faults: build
	$(DEV)/bin/python -m tests.faults.run $(FAULTS_ARGS)

# Feeds damaged input to every parser.
fuzz: build
	$(DEV)/bin/python -m tests.fuzz.run $(FUZZ_ARGS)

# Seeded random queries, against DuckDB's results.
compare: build .venv/race/ready
	$(DEV)/bin/python -m tests.optimize.compare .venv/race/bin/python $(COMPARE_ARGS)

lint: $(DEV)/ready
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(DEV)/bin/ruff format --check
	$(DEV)/bin/ruff check
	$(DEV)/bin/mypy

format: $(DEV)/ready
	cargo fmt
	$(DEV)/bin/ruff format
	$(DEV)/bin/ruff check --fix

# Records the expected results of CASES, or of every case, from real Spark. Needs Java.
record: .venv/spark/ready .venv/spark3/ready .venv/delta/ready
	.venv/spark/bin/python -m tests.support.record $(CASES)

# Records PySpark's public names and Spark's settings, after a change of its version.
names: .venv/spark/ready
	.venv/spark/bin/python -m tests.compatibility.record_names
	SPARK_LOCAL_IP=127.0.0.1 .venv/spark/bin/python -m tests.settings.record

# Generates docs/compatibility.md and docs/settings.md.
docs: build
	$(DEV)/bin/python -m tests.compatibility.page
	$(DEV)/bin/python -m tests.settings.page

demo: build
	$(DEV)/bin/python -m examples.demo

wheel: $(BENCH)/ready
	rm -rf dist
	VIRTUAL_ENV=$(abspath $(BENCH)) $(BENCH)/bin/maturin build --release --locked --out dist

# Installs the wheel, and then the last commit, and runs the main job with each.
check-install: wheel
	$(BENCH)/bin/python -m tests.installing.check --wheel dist/*.whl --git

install-wheel: wheel
	$(BENCH)/bin/pip install --quiet --force-reinstall --no-deps dist/*.whl

bench: install-wheel .venv/spark/ready .venv/spark3/ready .venv/delta/ready .venv/sail/ready
	$(BENCH)/bin/python -m benchmarks.run $(BENCH_ARGS)

# Every workload at ten times its size, under a memory cap. Needs 30 GB of disk.
scale: install-wheel
	$(BENCH)/bin/python -m benchmarks.run --parts scale $(BENCH_ARGS)

# TPC queries, everyday steps, functions, files and interfaces, against DuckDB, Polars and Sail.
race: install-wheel .venv/race/ready
	.venv/race/bin/python -m benchmarks.race.run $(RACE_ARGS)

clean:
	rm -rf .venv dist python/firesteel/*.so

.venv/%/ready: pyproject.toml
	$(PYTHON) -m venv .venv/$*
	.venv/$*/bin/pip install --quiet --upgrade 'pip>=25.1'
	.venv/$*/bin/pip install --quiet --group $*
	touch $@

.PRECIOUS: .venv/%/ready
