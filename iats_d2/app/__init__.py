"""Let Me Read for You, the app of the VTI paper: a web service and its one page."""

from .server import create_app

__all__ = ["create_app"]
