# Each job has an environment of its own, named after VENV, that holds exactly what pyproject.toml
# declares for it. The tests' is several GB, mostly torch. Set VENV to keep them elsewhere.
VENV ?= .venv
PYTHON ?= python3
# The newest Python for which torch and the other dependencies have wheels.
NEWEST_PYTHON ?= 3.15

ENV := $(abspath $(VENV))
TOOLS := $(ENV)-tools
NEWEST := $(ENV)-newest-$(NEWEST_PYTHON)
GENSIM := $(ENV)-gensim
in = PATH="$(1)/bin:$(TOOLS)/bin:$$PATH" VIRTUAL_ENV="$(1)"
RUN := $(call in,$(ENV))

# $(call install,environment,uv options). --exact removes whatever is not declared.
define install
	test -e "$(1)/bin/python" || $(PYTHON) -m venv --without-pip "$(1)"
	$(call in,$(1)) uv pip install --quiet --exact --compile-bytecode -r pyproject.toml $(2)
	$(call in,$(1)) maturin develop --quiet --release --uv
endef
# $(call add_gensim,environment). Its own packages come first.
add_gensim = for found in "$(GENSIM)"/lib/python3.??/site-packages; do \
	echo "$$found" >"$$(echo "$(1)"/lib/python3.*/site-packages)/gensim.pth"; done
QUICK_EXTRAS := train plot parquet test
QUICK_TESTS := pytest -m "not slow" --ignore tests/test_cluster.py
extras = $(addprefix --extra=,$(1))

.PHONY: demo test test-newest lint format docs build dist check-dist bench bench-env

demo: $(TOOLS)/.ready
	$(call install,$(ENV)-demo)
	$(call in,$(ENV)-demo) graphgait demo

test: build $(GENSIM)/.ready
	$(call add_gensim,$(ENV))
	cargo test --locked -p graphgait-core
	$(RUN) pytest

# The quick tests without real data, on the newest Python.
test-newest: $(NEWEST)/.ready
	$(call install,$(NEWEST),--upgrade $(call extras,$(QUICK_EXTRAS)))
	$(call in,$(NEWEST)) env -u GRAPHGAIT_DATA $(QUICK_TESTS)

# micromamba installs that Python if it is there. If not, uv finds or downloads it.
$(NEWEST)/.ready: $(TOOLS)/.ready
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet -p "$(@D)-python" -c conda-forge python=$(NEWEST_PYTHON) && \
		"$(@D)-python/bin/python" -m venv --without-pip "$(@D)"; \
	else \
		"$(TOOLS)/bin/uv" venv --quiet --clear --python $(NEWEST_PYTHON) "$(@D)"; \
	fi
	touch "$@"

# PyPI has no build of gensim for Python 3.14. Without micromamba, the tests that need it are skipped.
$(GENSIM)/.ready:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet -p "$(@D)" -c conda-forge \
			python=$$(cat .python-version) gensim; \
	fi
	mkdir -p "$(@D)" && touch "$@"

lint: build
	cargo fmt --check
	$(RUN) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) python -m mypy.stubtest graphgait._native --mypy-config-file pyproject.toml

# Any warning, such as a link that leads nowhere, fails.
docs: build
	$(RUN) sphinx-build --quiet --fail-on-warning --fresh-env docs site

format: build
	cargo fmt
	$(RUN) ruff format

$(TOOLS)/.ready:
	$(PYTHON) -m venv "$(TOOLS)"
	"$(TOOLS)/bin/python" -m pip install --quiet "maturin>=1.17,<2" uv
	touch "$@"

# Quick when nothing has changed. It also points a shared environment at this checkout.
build: $(TOOLS)/.ready
	$(call install,$(ENV),$(call extras,train plot parquet ray test lint docs))

dist: $(TOOLS)/.ready
	rm -rf dist
	"$(TOOLS)/bin/maturin" build --release --sdist --out dist

check-dist: dist
	bash tests/installs.sh "$(PYTHON)" dist/*.whl

bench-env: $(TOOLS)/.ready $(GENSIM)/.ready $(ENV)-pecanpy/.ready $(ENV)-pyg/.ready \
		$(ENV)-rectools/.ready $(ENV)-0.1.0/.ready $(ENV)-0.2.0/.ready
	$(call install,$(ENV)-bench,$(call extras,train plot parquet bench))
	$(call add_gensim,$(ENV)-bench)

# PecanPy needs NumPy 1, and that an older Python.
$(ENV)-pecanpy/.ready: $(TOOLS)/.ready
	micromamba create --yes --quiet -p "$(@D)" -c conda-forge python=3.12
	"$(TOOLS)/bin/uv" pip install --quiet --python "$(@D)/bin/python" pecanpy "numpy<2"
	touch "$@"

# RecTools needs older libraries, and those an older Python.
$(ENV)-rectools/.ready: $(TOOLS)/.ready
	micromamba create --yes --quiet -p "$(@D)" -c conda-forge python=3.12 "pytorch=*=cpu*"
	"$(TOOLS)/bin/uv" pip install --quiet --python "$(@D)/bin/python" "rectools[torch]"
	touch "$@"

# The releases that `embed` and `links` are compared with.
$(ENV)-0.1.0/.ready: COMMIT = dad5aa8
$(ENV)-0.2.0/.ready: COMMIT = e29e5ff
$(ENV)-0.%/.ready: $(TOOLS)/.ready
	$(PYTHON) -m venv --without-pip "$(@D)"
	$(call in,$(@D)) uv pip install --quiet "graphgait[train] @ git+file://$(CURDIR)@$(COMMIT)"
	touch "$@"

# PyG's compiled walkers have builds on conda-forge, and none on PyPI.
$(ENV)-pyg/.ready:
	micromamba create --yes --quiet -p "$(@D)" -c conda-forge \
		python=3.11 "pytorch=*=cpu*" pytorch_cluster pyg-lib pytorch_geometric
	touch "$@"

bench: bench-env
	$(call in,$(ENV)-bench) python -m benches $(SUITES)
