# The shipped model, fine-tuned with the parts in own_parts.py.
_BASE_: ../../configs/IATS/lite.yaml
MODEL:
  READER:
    SAMPLER: Quadrilateral
    RECOGNIZER: ContextCTC
    CONTEXT: 3
