# IBM, REM and BRM on crops of photos. It needs no reader, so it can run beside reader.yaml.
_BASE_: base.yaml
MODEL:
  IATS:
    READ: False
DATASETS:
  TRAIN: ("datasets/total_text/train.json", "datasets/icdar2015/train.json")
  TRAIN_WEIGHTS: (0.85, 0.15)
SYNTH:
  SHARE: 0.3
SOLVER:
  BASE_LR: 0.002
  # The first two layers' backward would take a quarter of a step on a CPU.
  LR_FACTORS: (("bottom_up", 0.5), ("conv_stem", 0), ("body.bn1", 0), ("body.blocks.0.0", 0))
  DECAY_SHARE: 0.45
  MAX_ITER: 5200
TEST:
  EVAL_PERIOD: 2500
OUTPUT_DIR: output/detector
