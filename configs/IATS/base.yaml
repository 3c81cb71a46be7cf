# What every IATS config shares. The paper's values are the defaults in iats_d2/config.py.
VERSION: 2
MODEL:
  META_ARCHITECTURE: IATS
  BACKBONE:
    NAME: build_fused_backbone
  PIXEL_MEAN: [123.675, 116.28, 103.53]
  PIXEL_STD: [58.395, 57.12, 57.375]
INPUT:
  FORMAT: RGB
SOLVER:
  OPTIMIZER: AdamW
  AMP:
    ENABLED: True
