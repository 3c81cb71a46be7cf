# The reader on crops of words and short lines. It is scored on the true boundaries of DATASETS.TEST.
_BASE_: base.yaml
MODEL:
  IATS:
    DETECT: False
  TEXT:
    MAX_TRAIN_WORDS: 8192
  READER:
    FREEZE_NORM: False
DATASETS:
  TRAIN: ("datasets/total_text/train.json", "datasets/icdar2015/train.json", "datasets/words/labels.tsv",
    "datasets/words/mlt_train.tsv", "datasets/words/receipts_train.tsv", "datasets/forms/train.json",
    "datasets/born_digital/train.json")
  TRAIN_WEIGHTS: (0.36, 0.03, 0.16, 0.21, 0.08, 0.11, 0.05)
  LOOSE_LABELS: ("datasets/total_text/train.json", "datasets/icdar2015/train.json", "datasets/words/labels.tsv",
    "datasets/words/mlt_train.tsv")
SYNTH:
  SHARE: 0.7
  REUSE: 2
  # Augmentation turns and mirrors the words. Kinds with few words to a picture are listed more often.
  KINDS: [straight, straight, straight, straight, straight, straight, straight, straight, straight, straight, straight,
    straight, perspective, perspective, perspective, perspective, perspective, perspective, perspective, curved, curved,
    curved, curved, curved, curved, curved, curved, curved, ornate, ornate, ornate, ornate, ornate, ornate, ornate,
    ornate, ornate, ornate, ornate, ornate, ornate, stacked, stacked, stacked, stacked, stacked, stacked, stacked,
    stacked, stacked, stacked, stacked, stacked, stacked, stacked, stacked, stacked, stacked, crossing, crossing, lone,
    lone, lone, lone, lone, lone, lone, lone, lone, lone, spaced, spaced, prose, prose, prose, label, label, label,
    label, label, table, receipt, receipt, receipt, receipt, plate, plate, plate, container, container, container,
    container, container, seven-segment, seven-segment, seven-segment, dot-matrix, dot-matrix, dot-matrix, dot-matrix,
    dot-matrix, grid, other-script, other-script]
SOLVER:
  IMS_PER_BATCH: 128
  # At 0.001, Total-Text's val lost 5 points within minutes.
  BASE_LR: 0.0006
  DECAY_SHARE: 0.8
  MAX_ITER: 10000
OUTPUT_DIR: output/reader
