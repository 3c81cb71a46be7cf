# The reader on word crops. It is scored on the true boundaries of DATASETS.TEST.
_BASE_: base.yaml
MODEL:
  IATS:
    DETECT: False
  TEXT:
    MAX_TRAIN_WORDS: 1024
  READER:
    SAMPLER: TPS
    FREEZE_NORM: False
DATASETS:
  TRAIN: ("datasets/total_text/train.json", "datasets/icdar2015/train.json", "datasets/words/labels.tsv")
  TRAIN_WEIGHTS: (0.6, 0.1, 0.3)
SYNTH:
  SHARE: 0.75
SOLVER:
  IMS_PER_BATCH: 96
  BASE_LR: 0.002
  MAX_ITER: 40000
  CHECKPOINT_PERIOD: 500
TEST:
  EVAL_PERIOD: 2000
OUTPUT_DIR: output/reader
