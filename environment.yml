# Detectron2, and the Python and PyTorch that its build needs. `make env` takes the rest from PyPI.
name: iats
channels:
  - conda-forge
dependencies:
  - python=3.13
  - detectron2=0.6=cpu*
  - pytorch=2.9.*=cpu_mkl*
  - torchvision=0.25.*
  - pip>=26
  - setuptools=81.*  # The last with pkg_resources, which Detectron2's model zoo imports.
