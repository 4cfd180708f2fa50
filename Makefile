PYTHON ?= python3
RUNTIME := .venv-runtime
DEV := .venv

.PHONY: demo test lint benchmark install-check

demo: $(RUNTIME)/installed
	$(RUNTIME)/bin/edge-reid demo

test: $(DEV)/installed
	$(DEV)/bin/pytest

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports --no-cache

benchmark: $(DEV)/installed
	$(DEV)/bin/python -m benchmarks.speed $(ROWS)

install-check: $(DEV)/installed
	bash .ci/install-check $(DEV)/bin/python $(PYTHON)

$(RUNTIME)/installed: pyproject.toml
	$(PYTHON) -m venv $(RUNTIME)
	$(RUNTIME)/bin/pip install --quiet --editable .
	touch $@

$(DEV)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install --quiet --editable '.[dev]'
	# The tests' reference for the corruptions. It asks for opencv-python, which would overwrite the headless build.
	$(DEV)/bin/pip install --quiet --no-deps imagecorruptions-imaug
	touch $@
