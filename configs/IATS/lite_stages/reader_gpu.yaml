# reader.yaml for an H100 and ten cores, which it can share with detector_gpu.yaml.
_BASE_: reader.yaml
MODEL:
  READER:
    MIXER_BLOCKS: 3
DATALOADER:
  NUM_WORKERS: 9
SYNTH:
  SHARE: 0.8
  REUSE: 8
SOLVER:
  IMS_PER_BATCH: 2048
  BASE_LR: 0.002
  WARMUP_ITERS: 250
  MAX_ITER: 25000
CUDNN_BENCHMARK: True
