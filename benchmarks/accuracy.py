"""
Prints the accuracy table of docs/benchmarks.md, with RapidOCR's figures beside ours. Choose on
`val`; `test` is only reported.
"""

import argparse
from pathlib import Path

from accuracy_sets import SETS
from common import row
from readers import Ours, Peer, Reader

from iats_d2 import Spotter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", help="the shipped model by default")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, help="all by default")
    parser.add_argument(
        "--split",
        choices=("val", "test"),
        default="val",
        help="of Total-Text, no_text and vertical; the other sets have only val",
    )
    parser.add_argument("--lexicon", default="full", help="Total-Text's own Full lexicon")
    parser.add_argument("--everyday", type=Path, default="datasets/everyday", metavar="FOLDER")
    parser.add_argument("--no-peer", action="store_true", help="leave RapidOCR out")
    options = parser.parse_args()

    readers: list[Reader] = [Ours(Spotter(options.weights))]
    if not options.no_peer:
        readers.append(Peer())
    row("", *(reader.name for reader in readers))
    for name in options.sets:
        columns = [SETS[name](reader, options) for reader in readers]
        for title in columns[0]:
            row(f"{name}: {title}", *(column.get(title, "") for column in columns))


if __name__ == "__main__":
    main()
