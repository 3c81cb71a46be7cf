MODEL:
  META_ARCHITECTURE: TextRCNN
  ROI_HEADS:
    NUM_CLASSES: 1
  READER:
    WEIGHTS: iats://lite
DATASETS:
  TRAIN: ("samples/labels.json",)
  TEST: ("samples/labels.json",)
