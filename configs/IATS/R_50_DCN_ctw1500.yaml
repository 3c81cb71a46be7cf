# Whole lines of text, so twice the points and twice the strip. Set MODEL.WEIGHTS as for Total-Text.
_BASE_: R_50_DCN_total_text.yaml
MODEL:
  TEXT:
    NUM_POINTS: 32
  READER:
    WIDTHS: (128,)
    MAX_LENGTH: 100
DATASETS:
  TRAIN: ("ctw1500_train",)
  TEST: ("ctw1500_test",)
SOLVER:
  STEPS: (33500,)
  MAX_ITER: 67000
TEST:
  TEXT:
    PROTOCOL: end-to-end
OUTPUT_DIR: output/R_50_DCN_ctw1500
