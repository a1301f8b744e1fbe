# Each target makes the virtual environment that it needs, so a fresh clone needs only Python.

PYTHON ?= python3
MICROMAMBA ?= micromamba
BIN := .venv/bin
UV := .venv-uv/bin/uv
COLAB := COLAB_PYTHON="$(CURDIR)/.venv-colab/bin/python"
FUZZ_SECONDS ?= 180
FUZZ_TARGETS ?= $(filter-out run support __init__,$(basename $(notdir $(wildcard fuzz/*.py))))

# Without cached bytecode, every kernel and server would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-versions test-model test-frameworks test-hosts test-browser-slow
.PHONY: test-collaboration
.PHONY: test-live notebooks binder bench fuzz media clean

demo: .venv-demo/ready
	.venv-demo/bin/jupyter lab notebooks/1-first-stream.ipynb $(LAB_FLAGS)

# One run keeps both cores busy. Files keep their order, so the long browser tests start early.
test: .venv/ready
	$(MAKE) -j 2 lint .venv-colab/ready
	$(BIN)/python scripts/get_browser.py
	$(COLAB) $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder --nbval \
		--nbval-current-env tests notebooks

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The unit tests on the oldest Python with the lowest dependencies, and on the newest of both.
UNIT := $(addprefix --ignore tests/,browser kernel packaging)
test-versions: $(UV)
	$(UV) venv -q --clear -p 3.10 .venv-lowest
	$(UV) pip install -q -p .venv-lowest --resolution lowest-direct -e . --group unit
	.venv-lowest/bin/pytest -n 2 $(UNIT)
	$(UV) venv -q --clear -p 3.13 .venv-newest
	$(UV) pip install -q -p .venv-newest -e . --group unit
	.venv-newest/bin/pytest -n 2 $(UNIT)

test-model: .venv-model/ready
	.venv-model/bin/pytest tests/model

test-live: .venv-live/ready build/live/llama/ready build/live/model.gguf
	.venv-live/bin/pytest tests/live

test-frameworks: .venv-frameworks/ready
	.venv-frameworks/bin/pytest tests/frameworks

test-hosts: .venv-hosts/ready .venv-colab/ready
	.venv-hosts/bin/python scripts/get_browser.py
	$(COLAB) .venv-hosts/bin/pytest tests/hosts

test-browser-slow: .venv/ready
	$(BIN)/python scripts/get_browser.py
	$(BIN)/pytest tests/browser/slow

test-collaboration: .venv-collaboration/ready
	.venv-collaboration/bin/python scripts/get_browser.py
	.venv-collaboration/bin/pytest tests/browser/slow/test_collaboration.py

notebooks: .venv/ready
	$(BIN)/python -m scripts.refresh_notebooks

binder: .venv-binder/ready
	scripts/check_binder.sh

bench: .venv-bench/ready
	.venv-bench/bin/python scripts/get_browser.py
	.venv-bench/bin/python -m benchmarks

fuzz: .venv-fuzz/ready
	for target in $(FUZZ_TARGETS); do \
		.venv-fuzz/bin/python -m fuzz.run $$target $(FUZZ_SECONDS) || exit 1; \
	done

media: .venv-bench/ready
	.venv-bench/bin/python scripts/get_browser.py
	.venv-bench/bin/python -m scripts.make_animation
	.venv-bench/bin/python -m scripts.make_pictures

clean:
	rm -rf .venv .venv-* build dist

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install -q uv

build/live/llama/ready:
	$(MICROMAMBA) create -q -y -p "$(CURDIR)/$(@D)" --override-channels -c conda-forge "llama.cpp=*=cpu*"
	touch $@

build/live/model.gguf: scripts/convert_model.py | .venv-live/ready
	.venv-live/bin/python $< $@

.venv-frameworks/ready: pyproject.toml tests/frameworks/requirements.txt | $(UV)
	$(UV) venv -q --allow-existing -p .venv-uv/bin/python $(@D)
	$(UV) pip install -q -p $(@D) -e . -r tests/frameworks/requirements.txt
	touch $@

.venv/ready: pyproject.toml | $(UV)
	$(UV) venv -q --allow-existing -p .venv-uv/bin/python .venv
	$(UV) pip install -q -p .venv -e . --group test
	touch $@

# The name after ".venv-" is a dependency group in pyproject.toml.
.venv-%/ready: pyproject.toml | $(UV)
	$(UV) venv -q --allow-existing -p .venv-uv/bin/python $(@D)
	$(UV) pip install -q -p $(@D) -e . --group $*
	touch $@
