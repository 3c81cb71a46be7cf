"""
Reads every photo, PDF and video in a folder or bucket through Ray Data, with one OCR a worker.

    python projects/Ray/read_with_ray.py photos words.parquet --workers 8
"""

import argparse
import json
import math
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path

from iats_d2 import OCR, InputError
from iats_d2.batch.formats import FORMATS, Result
from iats_d2.batch.inputs import Tally, find_inputs
from iats_d2.files import replacing
from iats_d2.outputs import Kind, check_outputs, head_matches
from iats_d2.pipeline.frames import INPUT_SUFFIXES, frames_of

# isort: split
# After OpenCV: conda's cannot load once pip's Arrow has brought in the system's older libstdc++.
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileSelector, FileSystem, FileType, LocalFileSystem

# The fields of the JSON. Left to infer them, Arrow would go by the first rows.
DIRECTION = {"text": pa.string(), "angle": pa.float64(), "mirrored": pa.bool_()}
WORD = DIRECTION | {
    **dict.fromkeys(["text_score", "score"], pa.float64()),
    **dict.fromkeys(["line", "block"], pa.int64()),
    **dict.fromkeys(["layout", "vertical"], pa.string()),
    "sure": pa.bool_(),
    "polygon": pa.list_(pa.list_(pa.float64())),
    "alternatives": pa.list_(pa.struct(DIRECTION)),
}
SCHEMA = pa.schema(
    {
        "file_name": pa.string(),
        "page": pa.int64(),
        "time": pa.float64(),
        "width": pa.int64(),
        "height": pa.int64(),
        "instances": pa.list_(pa.struct(WORD)),
    }
)
PARQUET = Kind(
    "Parquet file of results",
    lambda path: head_matches(rb"\APAR1")(path) and pq.read_schema(path).names == SCHEMA.names,
)
ROWS_PER_GROUP = 1000


class Worker:
    def __init__(self, storage: FileSystem, weights: str | None, every: float) -> None:
        self.storage, self.every, self.ocr = storage, every, OCR(weights, threads=1)

    def __call__(self, row: dict[str, str]) -> Iterator[dict[str, str]]:
        """For each of a file's pictures, its result as JSON, or else an error."""
        try:
            with self.storage.open_input_file(row["path"]) as file:
                frames = frames_of(row["path"], self.every, content=file.read())
        except OSError as error:
            yield row | {"result": "", "error": f"{row['path']}: {error}"}
            return
        for _, page in self.ocr.read_frames(frames):
            if isinstance(page, InputError):
                yield row | {"result": "", "error": str(page)}
            elif page:
                yield row | {"result": json.dumps(page.to_dict()), "error": ""}


def list_files(source: str) -> tuple[FileSystem, list[str], list[str]]:
    """The files to read, in the order of ``iats read``, and those to pass over."""
    if "://" not in source:
        found, others, errors = find_inputs([Path(os.path.abspath(source))])
        if errors:
            raise errors[0]
        # Arrow takes only UTF-8, so a file with another name fails alone, and not the whole run.
        names = [str(path).encode(errors="backslashreplace").decode() for path in found]
        return LocalFileSystem(), names, list(map(str, others))
    storage, root = FileSystem.from_uri(source)
    entries = storage.get_file_info(FileSelector(root, recursive=True))
    paths = (entry.path for entry in entries if entry.type == FileType.File)
    listed = sorted((path for path in paths if "/." not in path[len(root.rstrip("/")) :]), key=Path)
    if not (files := [path for path in listed if Path(path).suffix.lower() in INPUT_SUFFIXES]):
        raise InputError(f"{source}: holds no photo, PDF or video")
    return storage, files, sorted(set(listed).difference(files))


def run_workers(
    storage: FileSystem, files: list[str], options: argparse.Namespace
) -> Iterable[dict[str, str]]:
    # Ray reads these as it is imported. Without the second, it listens on every interface.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if not options.cluster:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    if options.cluster:
        ray.init(options.cluster)
    else:
        ray.init("local", num_cpus=options.workers, include_dashboard=False)
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    # A block of files is what a worker takes at once, and what is read again if it dies.
    blocks = min(len(files), 100 * options.workers)
    paths = ray.data.from_items([{"path": file} for file in files], override_num_blocks=blocks)
    return paths.flat_map(
        Worker,
        fn_constructor_args=(storage, options.weights, options.every),
        compute=ray.data.ActorPoolStrategy(size=options.workers),
        num_cpus=1,
    ).iter_rows()


def results_of(rows: Iterable[dict[str, str]], tally: Tally) -> Iterator[Result]:
    for row in rows:
        if row["error"]:
            print(f"error: {row['error']}", file=sys.stderr)
            tally.failed.add(row["path"])
        else:
            tally.results += 1
            yield json.loads(row["result"])
    if not tally.results:
        raise InputError("no file could be read")


def write_parquet(results: Iterator[Result], path: Path) -> None:
    with pq.ParquetWriter(path, SCHEMA) as writer:
        for rows in batched(results, ROWS_PER_GROUP):
            writer.write_table(pa.Table.from_pylist(rows, SCHEMA))


def write_json_lines(results: Iterator[Result], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(map(FORMATS["jsonl"].lines, results))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a folder, or a URI such as s3://bucket/photos")
    parser.add_argument("out", type=Path, help="Parquet if it ends in .parquet, else JSON Lines")
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="of one core each")
    parser.add_argument("--cluster", help="a running cluster's address, or auto")
    parser.add_argument("--weights", type=os.path.abspath, help="an export that all workers see")
    parser.add_argument("--every", type=float, default=1.0, help="seconds between video frames")
    options = parser.parse_args()
    if options.workers < 1 or not 0 <= options.every < math.inf:
        raise InputError("--workers must be 1 or more, and --every 0 or more")

    as_parquet = options.out.suffix.lower() == ".parquet"
    check_outputs([(options.out, PARQUET if as_parquet else FORMATS["jsonl"].kind)])
    OCR(options.weights, threads=1)  # Bad weights get one line here, and no worker starts.
    storage, files, passed_over = list_files(options.source)
    tally = Tally(len(files), passed_over)
    results = results_of(run_workers(storage, files, options), tally)
    with replacing(options.out) as partial:
        (write_parquet if as_parquet else write_json_lines)(results, partial)
    print(tally.summary(), file=sys.stderr)
    return 1 if tally.failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
