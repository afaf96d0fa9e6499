# The environment is several GB, mostly torch. Set VENV to keep it elsewhere and share it.
VENV ?= .venv
PYTHON ?= python3

ENV := $(abspath $(VENV))
RUN := PATH="$(ENV)/bin:$$PATH" VIRTUAL_ENV="$(ENV)"
EXTRAS := $(addprefix --extra=,train plot parquet ray dev)
PECANPY := $(ENV)-pecanpy

.PHONY: demo test lint format build dist check-dist bench bench-env

demo: build
	$(RUN) graphgait demo

test: build
	cargo test --locked -p graphgait-core
	$(RUN) pytest

lint: build
	cargo fmt --check
	$(RUN) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) python -m mypy.stubtest graphgait._native --mypy-config-file pyproject.toml

format: $(ENV)/.ready
	cargo fmt
	$(RUN) ruff format

$(ENV)/.ready:
	$(PYTHON) -m venv "$(ENV)"
	$(RUN) python -m pip install --quiet "maturin>=1.9,<2" uv
	touch "$@"

# Quick when nothing has changed. It also points a shared environment at this checkout.
build: $(ENV)/.ready
	$(RUN) uv pip install --quiet --compile-bytecode -r pyproject.toml $(EXTRAS)
	$(RUN) maturin develop --quiet --release --uv

dist: $(ENV)/.ready
	rm -rf dist
	$(RUN) maturin build --release --sdist --out dist

# torch-cluster compiles for about ten minutes; pip then keeps its wheel. PecanPy needs NumPy 1.
bench-env: build
	$(RUN) uv pip install --quiet -r pyproject.toml --extra bench setuptools wheel
	$(RUN) python -m pip install --quiet --no-build-isolation torch-cluster
	$(PYTHON) -m venv "$(PECANPY)"
	"$(PECANPY)/bin/pip" install --quiet pecanpy "numpy<2"

bench: bench-env
	$(RUN) PECANPY_PYTHON="$(PECANPY)/bin/python" python -m benches $(SUITES)

check-dist: dist
	bash tests/installs.sh "$(PYTHON)" dist/*.whl
