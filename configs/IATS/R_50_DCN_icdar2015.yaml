# Small street text, so a larger test size. Set MODEL.WEIGHTS as for Total-Text.
_BASE_: R_50_DCN_total_text.yaml
DATASETS:
  TRAIN: ("icdar2015_train",)
  TEST: ("icdar2015_test",)
INPUT:
  MIN_SIZE_TEST: 960
  MAX_SIZE_TEST: 1920
  TEXT:
    HEIGHT_RANGE: (12, 64)
SOLVER:
  STEPS: (33500,)
  MAX_ITER: 67000
TEST:
  TEXT:
    PROTOCOL: end-to-end
OUTPUT_DIR: output/R_50_DCN_icdar2015
