# The paper's model: ResNet-50 with a deconvolutional top-down path, shared by detection and reading.
_BASE_: base.yaml
MODEL:
  FUSION:
    DECONVOLUTION: True
    DETECTION_CHANNELS: 256
  READER:
    SOURCE: detection
    SAMPLER: TPS
    WIDTHS: (32, 64, 128, 256)
INPUT:
  MIN_SIZE_TEST: 640
  MAX_SIZE_TEST: 1024
SOLVER:
  IMS_PER_BATCH: 8
  BASE_LR: 0.0003
  MAX_ITER: 90000
TEST:
  EVAL_PERIOD: 5000
OUTPUT_DIR: output/vti_R_50
