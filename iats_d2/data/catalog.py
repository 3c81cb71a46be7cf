from pathlib import Path

from detectron2.data import DatasetCatalog, MetadataCatalog

from ..errors import InputError
from ..files import StrPath
from .coco import Record, load_text_json, load_with_categories, words_of
from .word_list import load_word_list, with_frame


def register_text_instances(
    name: str, json_file: StrPath, image_root: StrPath | None = None
) -> None:
    """Register a COCO file of words. ``image_root`` is the file's own folder by default."""
    metadata = MetadataCatalog.get(name)

    def load() -> list[Record]:
        records, categories = load_with_categories(json_file, image_root)
        metadata.thing_classes = list(categories.values())
        metadata.thing_dataset_id_to_contiguous_id = {id_: i for i, id_ in enumerate(categories)}
        return records

    DatasetCatalog.register(name, load)
    root = Path(json_file).parent if image_root is None else image_root
    metadata.set(json_file=str(json_file), image_root=str(root), evaluator_type="text")


def registered(name: str) -> str:
    """``name``, once it is in the catalogs with its metadata. A COCO file goes by its path."""
    if name not in DatasetCatalog and name.lower().endswith(".json"):
        register_text_instances(name, name)
    load_dataset(name)
    return name


def class_names(name: str | None) -> list[str]:
    """Of a dataset, or with None of the generator."""
    return (
        MetadataCatalog.get(registered(name)).get("thing_classes", ["text"]) if name else ["text"]
    )


def is_dataset(name: str) -> bool:
    return name in DatasetCatalog or Path(name).suffix.lower() in (".json", ".tsv")


def is_word_list(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (".tsv", ".txt")


def load_labels(path: StrPath) -> list[Record]:
    """The records of a COCO file or a list of word crops, whose photos need not be there."""
    return load_word_list(path) if is_word_list(path) else load_text_json(path)


def load_dataset(name: str) -> list[Record]:
    """The records of a registered name, a COCO file or a list of word crops."""
    if not is_dataset(name):
        raise InputError(f"{name}: neither a registered dataset nor a .json or .tsv file")
    records = DatasetCatalog.get(name) if name in DatasetCatalog else load_labels(name)
    if not records:
        raise InputError(f"{name}: the dataset has no photos")
    for record in records:
        if not Path(record["file_name"]).is_file():
            raise InputError(f"{name}: the photo {record['file_name']} does not exist")
    return (
        records
        if name in DatasetCatalog or not is_word_list(name)
        else list(map(with_frame, records))
    )


def require_text(name: str, records: list[Record]) -> None:
    """Detectron2's own COCO loader drops ``text``, which would make every word background."""
    if any(each.get("annotations") for each in records) and not any(map(words_of, records)):
        raise InputError(f"{name}: has no `text`; register it with register_text_instances")
