"""Photos a second on a GPU, batched and in half precision, on synthetic pages of 20 words."""

import torch
from common import page_of_words, seconds
from paper_model import paper_model

from iats_d2 import Spotter

BATCH, ROUNDS = 16, 10


def main(device: str = "cuda") -> None:
    page = page_of_words(20, (960, 640), font_size=28)
    spotter = Spotter(device=device)
    for count in (BATCH, BATCH * ROUNDS):  # The first warms up.
        duration = seconds(list, spotter.read_many([page] * count))
    print(f"lite, through Spotter.read_many: {count / duration:.0f} photos a second")

    model, inputs = paper_model(page, device)
    with torch.no_grad(), torch.autocast(device):
        # A call ends by picking each photo's words, which waits for the GPU.
        durations = [seconds(model, [inputs] * BATCH) for _ in range(1 + ROUNDS)][1:]
    print(f"ResNet-50-DCN, random weights: {BATCH * ROUNDS / sum(durations):.0f} photos a second")


if __name__ == "__main__":
    main()
