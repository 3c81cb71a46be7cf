# VTI on the shipped model's backbone and reader. It trains on a CPU.
_BASE_: base.yaml
MODEL:
  WEIGHTS: iats://lite
  TIMM:
    NAME: mobilenetv4_conv_small.e2400_r224_in1k
  FUSION:
    CHANNELS: (32, 64, 96, 128)
  TEXT:
    MAX_TRAIN_WORDS: 32
    # The best end-to-end F on the synthetic val set.
    SCORE_THRESH_TEST: 0.8
  RPN:
    IN_FEATURES: ["stride8"]
    # Lower than the paper's 0.7, which gives a short run too few positives.
    IOU_THRESHOLDS: [0.3, 0.5]
    PRE_NMS_TOPK_TRAIN: 600
    POST_NMS_TOPK_TRAIN: 150
    PRE_NMS_TOPK_TEST: 10000
    POST_NMS_TOPK_TEST: 300
  VTI:
    POOLER_SIZE: (6, 20)
    REFINEMENTS: 2
  ROI_HEADS:
    BATCH_SIZE_PER_IMAGE: 40
    POSITIVE_FRACTION: 0.6
  ROI_BOX_HEAD:
    FC_DIM: 256
  READER:
    WEIGHTS: iats://lite
INPUT:
  MIN_SIZE_TEST: 640
  MAX_SIZE_TEST: 896
  TEXT:
    CROP_SIZE: 320
    HEIGHT_RANGE: (12, 64)
SYNTH:
  SHARE: 0.85
DATALOADER:
  NUM_WORKERS: 0
  CACHE_PHOTOS: True
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 6
  BASE_LR: 0.002
  LR_FACTORS: (("bottom_up", 0.2), ("conv_stem", 0), ("body.bn1", 0), ("body.blocks.0.0", 0),
    ("recognizer", 0.12), ("sampler", 0.1), ("pose", 0.2), ("step_classifier", 0.2))
  WARMUP_ITERS: 50
  DECAY_SHARE: 0.6
  MAX_ITER: 1700
  CHECKPOINT_PERIOD: 200
OUTPUT_DIR: output/vti_lite
