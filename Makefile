ENV := .conda
BIN := $(ENV)/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) .tools/micromamba/bin/micromamba)
PHOTO ?= samples/images
# For gpu-check: a Python that already has a CUDA PyTorch, Detectron2, pytest and our dependencies.
PYTHON ?= python

.PHONY: env demo test test-slow lint check-cuda gpu-check

env: $(ENV)/.installed

demo: env
	$(BIN)/iats read "$(PHOTO)" --text --vis output/demo
	@echo "The overlays are in output/demo."

test: env
	$(BIN)/pytest

# Trains ResNet-50 models until they read a few photos.
test-slow: env
	$(BIN)/pytest -m slow

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The kernels take plain pointers, so they compile without a GPU or a CUDA PyTorch.
check-cuda:
	for source in iats_d2/ops/csrc/cuda/*.cu; do \
		nvcc -std=c++17 -Werror all-warnings -c "$$source" -o /dev/null || exit 1; \
	done

gpu-check: export PYTHONPATH := $(CURDIR):$(PYTHONPATH)
gpu-check:
	$(PYTHON) -c "import torch, sys; sys.exit(0 if torch.cuda.is_available() else 'PyTorch sees no GPU')"
	$(PYTHON) setup.py build_ext --inplace --force
	$(PYTHON) -m pytest -q --durations=10 tests/ops tests/test_configs.py -k cuda
	$(PYTHON) benchmarks/operators.py --device cuda

$(ENV)/.created: environment.yml | $(CONDA)
	rm -rf $(ENV)
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/$(ENV)" --file environment.yml
	touch $@

$(ENV)/.installed: $(ENV)/.created pyproject.toml setup.py $(shell find iats_d2/ops/csrc -type f)
	$(BIN)/python -m pip install --quiet --root-user-action ignore --no-deps --no-build-isolation --editable .
	touch $@

.tools/micromamba/bin/micromamba:
	python3 -m pip install --quiet --target .tools/python "py-rattler>=0.15,<1"
	PYTHONPATH=.tools/python python3 tools/install_micromamba.py .tools/micromamba
