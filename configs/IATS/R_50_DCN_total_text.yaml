# The paper's fine-tuning: 800 epochs. Set MODEL.WEIGHTS to the pre-trained model.
_BASE_: R_50_DCN_pretrain.yaml
MODEL:
  IATS:
    LOSS_WEIGHTS: (1.0, 0.01)
    PRETRAIN_SCHEDULE: False
DATASETS:
  TRAIN: ("total_text_train",)
SOLVER:
  IMS_PER_BATCH: 12
  BASE_LR: 0.0001
  STEPS: (42000,)
  MAX_ITER: 84000
OUTPUT_DIR: output/R_50_DCN_total_text
