# Fine-tunes the shipped reader and leaves the detector as it is: for a new font, in words that are already found.
_BASE_: lite.yaml
SOLVER:
  LR_FACTORS: (("backbone", 0), ("detector", 0))
OUTPUT_DIR: output/lite_reader_only
