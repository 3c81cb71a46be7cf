"""A seeded generator of labelled scenes and word strips."""

from .generator import Generator
from .kinds import KINDS

__all__ = ["KINDS", "Generator"]
