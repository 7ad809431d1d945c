# Everything is set up under the checkout, in .venv and build/, apart from the system packages that
# `test` and `bench` name before they install them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: demo quick test bench build lint test-c test-python renode openssl format dev clean
.NOTPARALLEL:

demo: $(VENV)/.installed
	@echo "Building the host libraries and the demo's firmware..."
	@$(BIN)/python -m rasura.toolchain --quick virt-m4 nrf52840
	@$(BIN)/rasura demo

test: lint test-c test-python

# For each change: the linters that take seconds, and the tests of the main path.
QUICK := tests/test_api.py tests/cli/test_contract.py tests/security/test_verdicts.py \
	tests/security/test_latch.py tests/protocol/test_versions.py tests/verdict/test_commands.py \
	tests/verdict/test_readings.py tests/image tests/docs/test_links.py -k "not postgresql"

quick: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m rasura.toolchain --quick virt-m4 virt-m0 nrf52840
	$(PYTEST) $(QUICK)

bench: dev build
	$(BIN)/python -m bench $(ONLY)
	$(if $(ONLY),,$(PYTEST) -m sweep)

build: $(VENV)/.installed
	@echo "Building the host libraries and the firmware..."
	@$(BIN)/python -m rasura.toolchain

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/lint_c.py

test-c: dev
	$(BIN)/cmake -S device -B build/c -DCMAKE_C_COMPILER=gcc --log-level=WARNING
	$(BIN)/cmake --build build/c --parallel 2 -- --quiet
	$(BIN)/ctest --test-dir build/c --parallel 2 --output-on-failure --no-tests=error

test-python: dev build renode openssl
	$(PYTEST) -m "not sweep"

# Installs the conda-forge package $(1), described as $(2), in the folder build/TARGET.
define from-conda
if conda=$$(command -v micromamba || command -v conda); then \
	echo "Installing $(2) in build/$@..."; \
	"$$conda" create -y -q -p "$(CURDIR)/build/$@" --override-channels -c conda-forge $(1); \
else \
	echo "No micromamba or conda on the path: the tests that need $(2) cannot run."; test -z "$$CI"; \
fi
endef

# This takes 1 GB.
renode:
	@command -v renode >/dev/null || test -x build/renode/bin/renode || \
	$(call from-conda,renode-cli=1.16.1,Renode)

# SLH-DSA came with OpenSSL 3.5, and Debian 12's is older.
openssl:
	@test -x build/openssl/bin/openssl || $(call from-conda,openssl=4.0,OpenSSL 4)

format: dev
	$(BIN)/ruff format
	git ls-files '*.c' '*.h' | xargs $(BIN)/clang-format -i

dev: $(VENV)/.dev-installed
	@$(PYTHON) tools/system_packages.py tools/packages.txt

clean:
	rm -rf build dist src/rasura/_built

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed")'
	@echo "Setting up $(VENV)..."
	@$(PYTHON) -m venv $(VENV)
	@$(INSTALL) -e '.[build]'
	@touch $@

$(VENV)/.dev-installed: $(VENV)/.installed
	$(INSTALL) -e '.[dev]'
	@touch $@
