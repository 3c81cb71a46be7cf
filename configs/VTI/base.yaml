# What every VTI config shares.
_BASE_: ../IATS/base.yaml
MODEL:
  META_ARCHITECTURE: TextRCNN
  PROPOSAL_GENERATOR:
    NAME: TextRPN
  ANCHOR_GENERATOR:
    # The paper's 54: scales 8, 16 and 32 on its stride-4 map; 1:2, 1:5 and 1:8; six angles.
    NAME: RotatedAnchorGenerator
    SIZES: [[32, 64, 128]]
    ASPECT_RATIOS: [[0.5, 0.2, 0.125]]
    ANGLES: [[-30, 0, 30, 60, 90, 120]]
  RPN:
    IN_FEATURES: ["detection"]
    BBOX_REG_WEIGHTS: (1.0, 1.0, 1.0, 1.0, 1.0)
    POST_NMS_TOPK_TRAIN: 1000
  ROI_HEADS:
    NAME: VTIROIHeads
    IN_FEATURES: ["detection"]
    NUM_CLASSES: 1
    NMS_THRESH_TEST: 0.7
  ROI_BOX_HEAD:
    NAME: FastRCNNConvFCHead
    NUM_FC: 2
    BBOX_REG_WEIGHTS: (10.0, 5.0, 5.0, 5.0, 10.0)
  READER:
    RECOGNIZER: CTCRecognizer
    ORDER_CHECK: retry
    DETECT_CHARACTERS: True
    LOSS_WEIGHT: 1.0
INPUT:
  TEXT:
    ROTATION_SHARE: 0.2
    MIRROR_SHARE: 0.0
DATASETS:
  TRAIN: ("datasets/total_text/train.json",)
  TEST: ("datasets/total_text/val.json",)
# Real datasets have next to no stacked words, and no character boxes.
SYNTH:
  SHARE: 0.7
  # A stacked sign holds one word and a sideways one several, so stacked is listed more.
  KINDS: ("top-to-bottom", "bottom-to-top", "stacked", "stacked", "stacked", "stacked")
  FONTS: ("datasets/synth/fonts",)
  WORDS: ("datasets/synth/words.txt",)
  BACKGROUNDS: ("datasets/no_text/train", "datasets/total_text/train.json")
SOLVER:
  LR_SCHEDULER_NAME: WarmupCosineLR
  HOLD_THEN_DECAY: True
  WEIGHT_DECAY: 0.05
