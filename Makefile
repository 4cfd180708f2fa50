PYTHON ?= python3
RUNTIME := .venv-runtime
DEV := .venv
PI := build/pi

.PHONY: demo test lint benchmark install-check pi arm-check

demo: $(RUNTIME)/installed
	$(RUNTIME)/bin/edge-reid demo

# Two workers take a file at a time. PyTorch crawls when its threads must share cores, so each gets one.
test: $(DEV)/installed
	OMP_NUM_THREADS=1 $(DEV)/bin/pytest -p no:benchmark -n 2 --dist loadfile --no-loadscope-reorder --durations 10

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports --no-cache

benchmark: $(DEV)/installed
	$(DEV)/bin/python -m benchmarks.speed $(ROWS)

install-check:
	bash .ci/install-check $(PYTHON)

pi:
	rm -rf $(PI)
	bash .ci/make-pi $(PI) $(PYTHON)

arm-check: pi $(DEV)/installed
	EDGE_REID_PI=$(PI) $(DEV)/bin/pytest tests/test_arm.py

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
