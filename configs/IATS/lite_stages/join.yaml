# Joins the two stages into one model file, and scores it. Raise BASE_LR to fine-tune them together.
_BASE_: base.yaml
MODEL:
  WEIGHTS: output/detector/model_final.safetensors
  READER:
    WEIGHTS: output/reader/model_final.safetensors
DATASETS:
  TRAIN: ("datasets/total_text/train.json",)
SOLVER:
  BASE_LR: 0.0
  MAX_ITER: 1
