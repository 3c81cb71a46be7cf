"""Writes a model as ONNX, in the file that ``pipeline.export_file`` reads."""

from .writer import export, export_model_file

__all__ = ["export", "export_model_file"]
