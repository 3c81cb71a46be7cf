# IBM, REM and BRM on crops of photos. It needs no reader, so it can run beside reader.yaml.
_BASE_: base.yaml
MODEL:
  IATS:
    READ: False
DATASETS:
  TRAIN: ("datasets/total_text/train.json", "datasets/icdar2015/train.json", "datasets/forms/train.json",
    "datasets/born_digital/train.json")
  TRAIN_WEIGHTS: (0.72, 0.1, 0.11, 0.07)
SYNTH:
  SHARE: 0.35
  REUSE: 4
  # Augmentation turns and mirrors the words. Kinds with few words to a sign are listed more often.
  KINDS: [straight, straight, straight, straight, perspective, perspective, perspective, curved, curved, curved, curved,
    curved, ornate, ornate, ornate, ornate, ornate, ornate, ornate, ornate, ornate, stacked, stacked, stacked, stacked,
    stacked, stacked, stacked, crossing, lone, lone, lone, lone, spaced, spaced, prose, prose, label, label, label,
    label, table, table, table, table, table, column, column, column, column, column, grid, grid, grid, grid,
    receipt, receipt, receipt, receipt, receipt, plate, plate, container, container, container, seven-segment,
    seven-segment, seven-segment, dot-matrix, dot-matrix, dot-matrix]
SOLVER:
  IMS_PER_BATCH: 12
  BASE_LR: 0.0003
  DECAY_SHARE: 0.6
  MAX_ITER: 5500
OUTPUT_DIR: output/detector
