name: iats
channels:
  - conda-forge
dependencies:
  - python=3.12
  - detectron2=0.6=cpu*
  - pytorch=2.10.*=cpu*
  - torchvision=0.25.*
  - py-opencv=4.13.*=headless*
  - fastapi=0.136.*
  - fonttools=4.*
  - jinja2=3.*
  - numpy=2.*
  - onnx=1.*
  - onnxruntime=1.*=*cpu
  - pillow=12.*
  - pycocotools=2.0.*
  - rapidfuzz=3.*
  - rich=15.*
  - safetensors=0.8.*
  - scipy=1.*
  - segno=1.*
  - shapely=2.2.*
  - tensorboard=2.20.*
  - timm=1.0.*
  - typer=0.27.*
  - uvicorn=0.*
  - pip
  - setuptools=81.*
  # Tests and checks
  - httpx=0.28.*
  - mypy=1.20.*
  - pytest=9.*
  - ruff=0.16.*
  - selenium=4.*
  - types-pyyaml=6.*
  - pip:
      # Without its pin here too, pip would replace Pillow to suit the latest pillow-heif.
      - pillow==12.*
      - pillow-heif==1.*
      - pypdfium2==5.*
      - import-linter>=2.18,<3
