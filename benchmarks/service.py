"""
Loads `iats serve` with 8 clients and 400 requests, a tenth of them bad, and then times single
small and large photos. Needs Linux.
"""

import io
import json
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx2
from common import IATS, iats, page_of_words
from PIL import Image

from iats_d2.app.uploads import MAX_BYTES

PHOTOS = sorted(Path("datasets/total_text/val").iterdir())[:20]


def main(server: "subprocess.Popen[str]") -> None:
    assert server.stdout is not None
    url = server.stdout.readline().split()[1] + "read"
    wanted = [json.loads(line)["instances"] for line in iats("read", *PHOTOS).splitlines()]
    good = [path.read_bytes() for path in PHOTOS]
    bad = [(b"", 415), (b"no photo", 415), (good[0][:5000], 415), (bytes(MAX_BYTES + 1), 413)]

    def request(number: int) -> str:
        if number % 10 == 9:
            content, status = bad[number // 10 % len(bad)]
            response = client.post(url, content=content)
            return (
                "refused"
                if response.status_code == status and response.json()["detail"]
                else "WRONG"
            )
        response = client.post(url, content=good[number % len(good)])
        if response.status_code == 503:
            return "told to retry"
        return (
            "answered"
            if response.json().get("instances") == wanted[number % len(good)]
            else "WRONG"
        )

    with httpx2.Client(timeout=120) as client, ThreadPoolExecutor(8) as clients:
        for first in range(0, 400, 100):
            start = time.perf_counter()
            outcomes = Counter(clients.map(request, range(first, first + 100)))
            rate = 100 / (time.perf_counter() - start)
            memory = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[
                0
            ]
            print(f"{dict(outcomes)}, {rate:.1f} a second, {int(memory) // 1024} MB", flush=True)
        for size, font_size in (((640, 480), 18), ((4000, 3000), 60), ((8000, 6000), 120)):
            Image.fromarray(page_of_words(20, size, font_size)).save(file := io.BytesIO(), "JPEG")
            replies = [client.post(url, content=file.getvalue()) for _ in range(3)]
            duration = median(reply.elapsed.total_seconds() for reply in replies)
            found = len(replies[0].json()["instances"])
            print(f"20 words on {size[0]}x{size[1]} pixels: {found} found in {duration:.2f} s")


if __name__ == "__main__":
    with subprocess.Popen(
        [IATS, "serve", "--port=0"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            main(process)
        finally:
            process.terminate()
