# The data of the shipped weights; docs/training.md says how to lay it out.
# Each stage goes on from those weights. MODEL.WEIGHTS "" starts afresh.
_BASE_: ../lite.yaml
MODEL:
  READER:
    CHARSET: iats://latin
    EXTEND_CHARSET: False
DATASETS:
  TEST: ("datasets/total_text/val.json",)
DATALOADER:
  CACHE_PHOTOS: True
SYNTH:
  FONTS: ("datasets/synth/fonts",)
  WORDS: ("datasets/synth/words.txt", "datasets/synth/words.txt", "datasets/synth/other_languages.txt",
    "datasets/total_text/train.json")
  BACKGROUNDS: ("datasets/no_text/train", "datasets/total_text/train.json")
SOLVER:
  KEEP_KNOWLEDGE: False
  WARMUP_ITERS: 100
TEST:
  EVAL_PERIOD: 2000
  TEXT:
    PROTOCOL: word-spotting
