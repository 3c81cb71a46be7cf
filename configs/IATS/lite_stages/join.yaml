# Joins the two stages into one model file, and scores it. Raise MAX_ITER to fine-tune them together.
_BASE_: base.yaml
MODEL:
  WEIGHTS: output/detector/model_final.safetensors
  READER:
    WEIGHTS: output/reader/model_final.safetensors
    # As in lite.yaml, since the model file stores it.
    EXTEND_CHARSET: True
DATASETS:
  TRAIN: ("datasets/total_text/train.json",)
SOLVER:
  MAX_ITER: 0
