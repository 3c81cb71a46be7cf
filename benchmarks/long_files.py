"""
Peak memory of `iats read` through a 500-page PDF and a ten-minute video, on Linux. The pictures are
synthetic, and small so that the run is short.

    python benchmarks/long_files.py
"""

import json
import subprocess
import tempfile
from pathlib import Path

import cv2
from common import IATS, page_of_words, row
from PIL import Image
from speed import peak_megabytes

PAGES, SECONDS, FRAME_RATE, SIZE = 500, 600, 25, (480, 360)
# The run has ended by the time that its last results are seen.
CHECKPOINTS = (0.1, 0.25, 0.5, 0.95)


def make_files(folder: Path) -> dict[Path, int]:
    """Each file, and how many results it must give."""
    pictures = [page_of_words(count, SIZE, font_size=24) for count in range(1, 6)]
    first, *others = (Image.fromarray(pictures[page % len(pictures)]) for page in range(PAGES))
    first.save(pdf := folder / "long.pdf", save_all=True, append_images=others, resolution=200)
    video = folder / "long.mp4"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), FRAME_RATE, SIZE)
    for frame in range(SECONDS * FRAME_RATE):
        writer.write(pictures[frame // FRAME_RATE % len(pictures)])
    writer.release()
    return {pdf: PAGES, video: SECONDS}


def peaks_through(file: Path, out: Path) -> list[float]:
    """The peak so far, at each result."""
    command = [IATS, "read", str(file), "--out", str(out), "--text"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        status = Path(f"/proc/{process.pid}/status")
        headings = (line for line in process.stdout or () if line.startswith(str(file)))
        return [peak_megabytes(status.read_text()) for _ in headings]


def main() -> None:
    row("Peak memory in MB, after this share of the results", *(f"{s:.0%}" for s in CHECKPOINTS))
    with tempfile.TemporaryDirectory() as scratch:
        for file, count in make_files(Path(scratch)).items():
            peaks = peaks_through(file, out := file.with_suffix(".jsonl"))
            results = list(map(json.loads, out.read_text().splitlines()))
            if len(results) != count or not all(result["instances"] for result in results):
                raise SystemExit(f"{file.name}: not all of its {count} pictures were read")
            row(f"{file.name}, {count} results", *(peaks[int(s * count)] for s in CHECKPOINTS))


if __name__ == "__main__":
    main()
