# A reader with attention in place of the BiLSTM, sized for a GPU. It starts afresh, and has not been trained to the end.
_BASE_: reader.yaml
MODEL:
  WEIGHTS: ""
  READER:
    CONVS: ((32, 2, 2), (48, 1, 1), (96, 2, 2), (96, 1, 1), (160, 2, 1), (160, 1, 1), (192, 2, 1))
    MIXER_BLOCKS: 5
    SPELLING_WEIGHT: 0.0
DATALOADER:
  NUM_WORKERS: 9
SYNTH:
  SHARE: 0.78
  REUSE: 6
SOLVER:
  IMS_PER_BATCH: 1024
  BASE_LR: 0.0025
  WARMUP_ITERS: 250
  MAX_ITER: 25000
OUTPUT_DIR: output/larger_reader
