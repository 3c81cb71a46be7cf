# The shipped model. It fine-tunes end to end on DATASETS.TRAIN, which is yours to set.
_BASE_: base.yaml
MODEL:
  WEIGHTS: iats://lite
  TIMM:
    NAME: mobilenetv4_conv_small.e2400_r224_in1k
  FUSION:
    CHANNELS: (32, 64, 96, 128)
  TEXT:
    MAX_TRAIN_WORDS: 48
    SCORE_THRESH_TEST: 0.65
  IATS:
    LOSS_WEIGHTS: (0.3, 0.1)
    SPLIT_AT_SPACES: True
    JOIN_PIECES: True
    LINE_LIMITS: (1.2, 18.0, 0.2)
  IBM:
    THRESHOLD: 0.3
    # Hardly any region below this reads as a word, and each costs several strips.
    MIN_SCORE: 0.8
    LOSS_WEIGHTS: (1.0, 8.0, 0.5)
  REM:
    CHANNELS: 48
    # The check by reading settles the order.
    UPRIGHT_BIAS: 0.0
  BRM:
    CHANNELS: 64
    NUM_LAYERS: 2
    ITERATIONS_TRAIN: 3
    ITERATIONS_TEST: 1
  READER:
    SOURCE: pixels
    SAMPLER: TPS
    RECOGNIZER: CTCRecognizer
    HEIGHT: 32
    WIDTHS: (64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536)
    MARGIN: (2, 4)
    CONVS: ((32, 2, 2), (48, 1, 1), (96, 2, 2), (96, 1, 1), (160, 2, 1), (160, 1, 1), (192, 2, 1), (192, 1, 1))
    SPELLING_WEIGHT: 0.5
    # F on val is flat round these. The third, against mirroring, keeps a lone J from being an L.
    ORDER_WEIGHTS: (2.5, 1.5, 2.5, 0.5, 1.0, 0.7, 3.0)
    # From tools/fit_calibration.py, on the val sets.
    CALIBRATION: (0.32, 0.37, 0.61, -0.29, 0.17, -0.43, -0.8, -0.74, -1.21, -1.47)
    FREEZE_NORM: True
    LOSS_WEIGHT: 1.0
INPUT:
  MIN_SIZE_TEST: 768
  MAX_SIZE_TEST: 1024
  TEXT:
    CROP_SIZE: 256
    HEIGHT_RANGE: (9, 80)
    MAX_UPSCALE: 1.2
    COARSE_SCALE: 0.33
    MIN_FINE_SCALE: 0.6
DATALOADER:
  NUM_WORKERS: 0
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 8
  KEEP_KNOWLEDGE: True
  BASE_LR: 0.0006
  # The first two layers' backward would take a quarter of a step on a CPU.
  LR_FACTORS: (("bottom_up", 0.5), ("conv_stem", 0), ("body.bn1", 0), ("body.blocks.0.0", 0))
  WEIGHT_DECAY: 0.05
  LR_SCHEDULER_NAME: WarmupCosineLR
  HOLD_THEN_DECAY: True
  WARMUP_ITERS: 50
  DECAY_SHARE: 0.7
  MAX_ITER: 800
  CHECKPOINT_PERIOD: 100
TEST:
  EVAL_PERIOD: 200
OUTPUT_DIR: output/lite
