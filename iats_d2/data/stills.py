"""A dataset holds photos, so the pages and video frames that were read are saved as pictures."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import InputError
from ..files import replacing, short_names
from ..outputs import Kind, check_outputs, head_matches
from ..pipeline.frames import INPUT_SUFFIXES, Place, frames_of
from ..pipeline.photos import check_labelled_size, read_photo
from .coco import Record
from .conversion import file_finder

_COMMENT = b"iats_d2 still"
STILL = Kind("picture of a page or frame", head_matches(_COMMENT), ".jpg")


def with_stills(records: Sequence[Record], images: Path | None, folder: Path) -> Iterator[Record]:
    """
    ``records``, each with a ``place`` in a file, as records of pictures saved in ``folder``. The
    files are found as ``with_photos`` finds photos.
    """
    find = file_finder(images, INPUT_SUFFIXES)
    files: defaultdict[str, dict[Place, Record]] = defaultdict(dict)
    for record in records:
        place = record["place"]._replace(file_name=str(find(record)))
        if (first := files[place.file_name].setdefault(place, record)) is not record:
            raise InputError(f"{record['source']}: {place} is labelled in {first['source']} too")
    paths = {
        place: folder / f"{name}{place.suffix}{STILL.suffix}"
        for name, own in zip(short_names(files), files.values(), strict=True)
        for place in own
    }
    check_outputs((path, STILL) for path in paths.values())
    for file_name, own in files.items():
        for place, pixels in _pictures(file_name, own):
            check_labelled_size(own[place] | {"file_name": place}, pixels.shape[:2])
            with replacing(paths[place]) as partial:
                Image.fromarray(pixels).save(partial, "JPEG", quality=95, comment=_COMMENT)
            height, width = pixels.shape[:2]
            yield own[place] | {"file_name": str(paths[place]), "width": width, "height": height}


@dataclass
class _AllBut:
    places: Collection[Place]

    def __contains__(self, place: object) -> bool:
        return place not in self.places


def _pictures(file_name: str, places: Collection[Place]) -> Iterator[tuple[Place, np.ndarray]]:
    left = set(places)
    for place, photo in frames_of(file_name, every=0, skip=_AllBut(places)):
        if isinstance(photo, InputError):
            raise photo
        if photo is not None:
            yield place, read_photo(photo)
            left.discard(place)
        if not left:
            return
    raise InputError(f"{min(left, key=str)}: is not there; has the file changed since it was read?")
