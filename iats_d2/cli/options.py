"""Options that several commands take."""

from typing import Annotated

from typer import Option

Weights = Annotated[
    str | None, Option(help="A model file or an export, in place of the shipped one.")
]
Device = Annotated[str | None, Option(help="Such as cpu or cuda. A GPU needs PyTorch.")]
Threads = Annotated[int | None, Option(min=1, help="How many cores to use. All by default.")]
