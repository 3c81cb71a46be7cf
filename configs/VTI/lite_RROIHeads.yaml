# TextRPN before Detectron2's own rotated heads, with the reader added as to any R-CNN.
_BASE_: lite.yaml
MODEL:
  ROI_HEADS:
    NAME: RROIHeads
    # Their NMS is not the inclined one, which drops an aligned box at this IoU.
    NMS_THRESH_TEST: 0.3
  ROI_BOX_HEAD:
    POOLER_TYPE: ROIAlignRotated
    POOLER_RESOLUTION: 7
OUTPUT_DIR: output/vti_lite_RROIHeads
