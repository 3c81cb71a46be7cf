# The paper's pre-training: 100 epochs of about 160,000 photos.
_BASE_: base.yaml
MODEL:
  TIMM:
    DEFORMABLE_STAGES: ("layer2", "layer3", "layer4")
  IATS:
    LOSS_WEIGHTS: (1.0, 0.1)
    PRETRAIN_SCHEDULE: True
  REM:
    UPRIGHT_BIAS: 0.0
  READER:
    ORDER_CHECK: none
    WRONG_ORDER_SHARE: 0.0
DATASETS:
  TRAIN:
    - synthtext150k_part1
    - synthtext150k_part2
    - mlt2017_train
    - total_text_train
    - icdar2015_train
  # Scored only at the end, so that no checkpoint is chosen on a test set.
  TEST: ("total_text_test",)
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
  TEXT:
    PROTOCOL: word-spotting
OUTPUT_DIR: output/R_50_DCN_pretrain
