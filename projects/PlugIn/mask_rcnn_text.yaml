# Goes on top of the model zoo's mask_rcnn_R_50_FPN_1x.yaml.
MODEL:
  META_ARCHITECTURE: TextRCNN
  ROI_HEADS:
    NAME: TextROIHeads
    NUM_CLASSES: 1
  TEXT:
    CLASSES: ("text",)
  READER:
    WEIGHTS: iats://lite
