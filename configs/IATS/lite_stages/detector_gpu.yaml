# detector.yaml for an H100 and six cores, which it can share with reader_gpu.yaml.
_BASE_: detector.yaml
MODEL:
  TEXT:
    MAX_TRAIN_WORDS: 384
INPUT:
  TEXT:
    CROP_SIZE: 384
    HEIGHT_RANGE: (8, 96)
DATALOADER:
  NUM_WORKERS: 5
  ECHO: 4
SYNTH:
  SHARE: 0.42
  REUSE: 5
SOLVER:
  IMS_PER_BATCH: 96
  BASE_LR: 0.0015
  LR_FACTORS: (("bottom_up", 0.6),)
  DECAY_SHARE: 0.8
  WARMUP_ITERS: 250
  MAX_ITER: 15000
CUDNN_BENCHMARK: True
