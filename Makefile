ENV := .conda
BIN := $(ENV)/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) .tools/micromamba/bin/micromamba)
PIP_INSTALL := pip install --quiet --root-user-action ignore
BUILD_INPUTS := pyproject.toml setup.py $(shell find iats_d2/ops/csrc -type f)
PHOTO ?= samples/images
# For gpu-check: a Python that already has a CUDA PyTorch, Detectron2, pytest and our dependencies.
PYTHON ?= python
ROUTE ?= wheel

.PHONY: env demo shipped-export test test-slow test-browser test-package bench lint check-cuda gpu-check

env: $(ENV)/.installed

demo: env
	$(BIN)/iats read "$(PHOTO)" --text --vis output/demo
	@echo "The overlays are in output/demo."

test: env
	$(BIN)/pytest

# The shipped model's int8 export. Needs the datasets of docs/training.md.
shipped-export: env
	$(BIN)/iats export --calibrate datasets/total_text/train --calibrate datasets/forms/train \
		--out iats_d2/weights/lite.onnx

# Trains ResNet-50 models until they read a few photos.
test-slow: env
	$(BIN)/pytest -m slow

# Needs chromium, chromedriver and Node.js 26's npm.
test-browser: env .tools/node_modules/axe-core .tools/firefox/bin/geckodriver
	PATH="$$PATH:$(CURDIR)/.tools/firefox/bin" $(BIN)/pytest -m browser

# Installs the last commit, the light package on the Python of .python-version.
# ROUTE= checks the wheel, the sdist and git in turn.
test-package: env
	$(BIN)/pytest -m package -k "$(ROUTE)"

# Needs the datasets of docs/training.md, and an idle machine.
bench: env .tools/peer
	PYTHONPATH=.tools/peer $(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/speed.py sizes memory
	$(BIN)/python benchmarks/training_speed.py
	$(BIN)/python benchmarks/accuracy.py --split test --no-peer
	$(BIN)/python benchmarks/layout.py
	$(BIN)/python benchmarks/scoring.py
	$(BIN)/python benchmarks/service.py

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The kernels take plain pointers, so they compile without a GPU or a CUDA PyTorch.
check-cuda:
	for source in iats_d2/ops/csrc/cuda/*.cu; do \
		nvcc -std=c++17 -arch=sm_75 -Werror all-warnings -c "$$source" -o /dev/null || exit 1; \
	done

gpu-check: export PYTHONPATH := $(CURDIR):$(PYTHONPATH)
gpu-check:
	$(PYTHON) -c "import torch, sys; sys.exit(0 if torch.cuda.is_available() else 'PyTorch sees no GPU')"
	$(PYTHON) setup.py build_ext --inplace --force
	$(PYTHON) -m pytest -q --durations=10 tests/ops tests/test_configs.py -k cuda
	$(PYTHON) benchmarks/operators.py --device cuda
	$(PYTHON) benchmarks/gpu.py

$(ENV)/.created: environment.yml | $(CONDA)
	rm -rf $(ENV)
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/$(ENV)" --file environment.yml
	touch $@

# The only conflict to warn of is that Detectron2 asks for an old Black, which training does not use.
$(ENV)/.installed: $(ENV)/.created $(BUILD_INPUTS)
	$(BIN)/python -m $(PIP_INSTALL) --no-warn-conflicts --no-build-isolation --editable ".[train]" --group dev
	touch $@

.tools/firefox/bin/geckodriver: | $(CONDA)
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.tools/firefox" --override-channels \
		--channel conda-forge firefox geckodriver

.tools/node_modules/axe-core:
	npm install --silent --no-save --prefix .tools axe-core@4.14

# RapidOCR, for the benchmarks alone. Its other dependencies are ours too.
.tools/peer: | env
	$(BIN)/python -m $(PIP_INSTALL) --no-deps --target $@ \
		rapidocr==3.10.1 colorlog pyclipper requests urllib3 charset-normalizer

.tools/micromamba/bin/micromamba:
	python3 -m pip install --quiet --target .tools/python "py-rattler>=0.30,<1"
	PYTHONPATH=.tools/python python3 tools/install_micromamba.py .tools/micromamba
