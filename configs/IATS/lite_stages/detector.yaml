# IBM, REM and BRM on crops of photos. It needs no reader, so it can run beside reader.yaml.
_BASE_: base.yaml
MODEL:
  IATS:
    READ: False
DATASETS:
  TRAIN: ("datasets/total_text/train.json", "datasets/icdar2015/train.json")
  TRAIN_WEIGHTS: (0.85, 0.15)
SYNTH:
  SHARE: 0.4
  # The photos hold few characters that stand alone.
  KINDS: [straight, straight, straight, straight, perspective, perspective, perspective, curved, curved, curved, curved,
    top-to-bottom, bottom-to-top, stacked, stacked, stacked, stacked, stacked, stacked, stacked, stacked, crossing,
    prose, prose, lone, lone, lone, lone, lone, lone, lone, lone]
SOLVER:
  IMS_PER_BATCH: 12
  BASE_LR: 0.002
  DECAY_SHARE: 0.6
  MAX_ITER: 5500
OUTPUT_DIR: output/detector
