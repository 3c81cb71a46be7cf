# The paper's pre-training: 100 epochs of about 160,000 photos.
_BASE_: base.yaml
MODEL:
  TIMM:
    DEFORMABLE_STAGES: ("layer2", "layer3", "layer4")
  IATS:
    LOSS_WEIGHTS: (1.0, 0.1)
    PRETRAIN_SCHEDULE: True
  READER:
    ORDER_CHECK: none
    WRONG_ORDER_SHARE: 0.0
DATASETS:
  TRAIN:
    - datasets/synthtext150k/train.json
    - datasets/mlt2017/train.json
    - datasets/total_text/train.json
    - datasets/icdar2015/train.json
  TEST: ("datasets/total_text/val.json",)
INPUT:
  MIN_SIZE_TEST: 640
  MAX_SIZE_TEST: 1024
SOLVER:
  OPTIMIZER: Adam
  IMS_PER_BATCH: 24
  BASE_LR: 0.001
  WEIGHT_DECAY: 0.0001
  STEPS: ()
  MAX_ITER: 670000
TEST:
  EVAL_PERIOD: 5000
  TEXT:
    PROTOCOL: word-spotting
OUTPUT_DIR: output/R_50_DCN_pretrain
