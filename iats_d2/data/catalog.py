from pathlib import Path

from detectron2.data import DatasetCatalog, MetadataCatalog

from ..errors import InputError
from ..files import StrPath
from .builtin import register_builtin_datasets
from .coco import Record, load_text_json, load_with_categories, words_of
from .dataset_variants import split_variant, variant_of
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
    register_builtin_datasets()
    name, _ = split_variant(name)
    return name in DatasetCatalog or Path(name).suffix.lower() in (".json", ".tsv")


def is_word_list(name: str) -> bool:
    return name not in DatasetCatalog and Path(name).suffix.lower() in (".tsv", ".txt")


def load_labels(name: str) -> list[Record]:
    """
    The records of a registered name, a COCO file, a variant of either, or a list of word crops.
    Their photos need not be there.
    """
    register_builtin_datasets()
    if name in DatasetCatalog:
        return DatasetCatalog.get(name)
    source, matrices = split_variant(name)
    if matrices:
        return variant_of(
            load_dataset(source) if is_word_list(source) else load_labels(source), matrices
        )
    if not is_dataset(name) and not Path(name).is_file():
        raise InputError(f"{name}: neither a registered dataset nor a .json or .tsv file")
    return load_word_list(name) if is_word_list(name) else load_text_json(name)


def load_dataset(name: str) -> list[Record]:
    """The records of ``load_labels``, ready for a mapper."""
    records = load_labels(name)
    if not records:
        raise InputError(f"{name}: the dataset has no photos")
    for record in records:
        if not Path(record["file_name"]).is_file():
            raise InputError(f"{name}: the photo {record['file_name']} does not exist")
    return list(map(with_frame, records)) if is_word_list(name) else records


def require_text(name: str, records: list[Record]) -> None:
    """Detectron2's own COCO loader drops ``text``, which would make every word background."""
    if any(each.get("annotations") for each in records) and not any(map(words_of, records)):
        raise InputError(
            f"{name}: has no `text` in any annotation. If its file does, give that file's path "
            "or use register_text_instances"
        )
