"""Turns the WOFF2 fonts under a folder into TrueType files. fetch.sh runs it."""

import sys
from pathlib import Path

from fontTools.ttLib import woff2

if __name__ == "__main__":
    for packed in list(Path(sys.argv[1]).rglob("*.woff2")):
        woff2.decompress(packed, packed.with_suffix(".ttf"))
        packed.unlink()
