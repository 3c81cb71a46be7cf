from .catalog import register_text_instances
from .mapper import TextDatasetMapper

__all__ = ["TextDatasetMapper", "register_text_instances"]
