"""Names and saves the overlays of a run."""

import re
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from ..files import replacing, short_names
from ..outputs import OVERLAY, OVERLAY_COMMENT, Kind
from ..pipeline.frames import Place

_PAGE_OR_TIME = re.compile(rf"\.(page-\d+|time-[\d.]+)(?={re.escape(OVERLAY.suffix)}$)")


class Overlays:
    """Overlays keep the files' folders and whole names, so that no two share a path."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        self._folder = folder
        self._names = dict(zip(map(str, files), short_names(files), strict=True))

    def outputs(self) -> list[tuple[Path, Kind]]:
        """One for each file, and whatever already has the name of one of their pages or frames."""
        paths = {self._path(Place(file)) for file in self._names}
        existing = self._folder.glob(f"**/*{OVERLAY.suffix}")
        paths |= {path for path in existing if Path(_PAGE_OR_TIME.sub("", str(path))) in paths}
        return [(path, OVERLAY) for path in sorted(paths)]

    def save(self, place: Place, overlay: Image.Image) -> None:
        with replacing(self._path(place)) as partial:
            overlay.save(partial, "JPEG", quality=90, comment=OVERLAY_COMMENT)

    def _path(self, place: Place) -> Path:
        return self._folder / f"{self._names[place.file_name]}{place.suffix}{OVERLAY.suffix}"
