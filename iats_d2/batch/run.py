"""Takes a run's files to their results."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..pipeline.frames import Frame, Place, frames_of
from ..pipeline.ocr import OCR
from .formats import Result
from .journal import Journal
from .overlays import Overlays


def read_files(
    ocr: OCR,
    files: Iterable[Path],
    every: float,
    cropped: bool,
    min_score: float,
    overlays: Overlays | None,
    journal: Journal | None,
) -> Iterator[tuple[Place, Result | InputError]]:
    """Each picture's result in turn. Those in ``journal`` come from there, and the rest join it."""

    def frames() -> Iterator[Frame]:
        for file in files:
            if journal is not None:
                journal.stamp_of(str(file))
            yield from frames_of(file, every, skip=journal or ())

    for (place, photo), page in ocr.read_frames(frames(), cropped):
        if isinstance(page, InputError):
            yield place, page
        elif page is None:
            assert journal is not None
            yield place, journal[place]
        else:
            page = replace(page, words=[word for word in page.words if word.score >= min_score])
            result = page.to_dict()
            if overlays:  # First, as what is in the journal will not be drawn again.
                assert photo is not None and not isinstance(photo, InputError)
                overlays.save(place, page.draw(photo))
            if journal is not None:
                journal.add(result)
            yield place, result
