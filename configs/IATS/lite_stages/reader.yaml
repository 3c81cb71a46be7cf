# The reader on word crops. It is scored on the true boundaries of DATASETS.TEST.
_BASE_: base.yaml
MODEL:
  IATS:
    DETECT: False
  TEXT:
    MAX_TRAIN_WORDS: 1024
  READER:
    FREEZE_NORM: False
DATASETS:
  TRAIN: ("datasets/total_text/train.json", "datasets/icdar2015/train.json", "datasets/words/labels.tsv")
  TRAIN_WEIGHTS: (0.6, 0.1, 0.3)
SYNTH:
  SHARE: 0.75
  REUSE: 2
SOLVER:
  IMS_PER_BATCH: 64
  BASE_LR: 0.0015
  DECAY_SHARE: 0.6
  MAX_ITER: 7000
OUTPUT_DIR: output/reader
