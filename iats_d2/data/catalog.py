from pathlib import Path

from detectron2.data import DatasetCatalog, MetadataCatalog

from ..errors import InputError
from ..files import StrPath
from .coco import Record, load_text_json
from .word_list import load_word_list


def register_text_instances(
    name: str, json_file: StrPath, image_root: StrPath | None = None
) -> None:
    """Register a COCO file of words. ``image_root`` is the file's own folder by default."""
    DatasetCatalog.register(name, lambda: load_text_json(json_file, image_root))
    MetadataCatalog.get(name).set(
        json_file=str(json_file),
        image_root=str(Path(json_file).parent if image_root is None else image_root),
        evaluator_type="text",
        thing_classes=["text"],
    )


def is_dataset(name: str) -> bool:
    return name in DatasetCatalog or Path(name).suffix.lower() in (".json", ".tsv")


def load_dataset(name: str) -> list[Record]:
    """The records of a registered name, a COCO file or a list of word crops."""
    if not is_dataset(name):
        raise InputError(f"{name}: neither a registered dataset nor a .json or .tsv file")
    if name in DatasetCatalog:
        records = DatasetCatalog.get(name)
    else:
        records = load_word_list(name) if name.lower().endswith(".tsv") else load_text_json(name)
    if not records:
        raise InputError(f"{name}: the dataset has no photos")
    for record in records:
        if not Path(record["file_name"]).is_file():
            raise InputError(f"{name}: the photo {record['file_name']} does not exist")
    return records
