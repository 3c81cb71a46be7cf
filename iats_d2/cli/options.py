"""Options that several commands take."""

from typing import Annotated

from typer import Option

Weights = Annotated[str | None, Option(help="A model file, in place of the shipped one.")]
Device = Annotated[str | None, Option(help="Such as cpu or cuda. The GPU if there is one.")]
