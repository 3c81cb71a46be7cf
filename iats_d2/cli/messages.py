import sys
from collections.abc import Iterator, Sequence


def report(error: Exception) -> None:
    named = isinstance(error, OSError) and error.filename
    message = f"{error.filename}: {error.strerror}" if named else error  # type: ignore[attr-defined]
    # A loader process puts its traceback before the message.
    message = str(message).strip().rpartition("InputError: ")[2]
    print(f"error: {message}", file=sys.stderr)


def with_progress[Item](items: Sequence[Item], description: str) -> Iterator[Item]:
    """``items``, with a progress bar where standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Rich would send piped results to its own console.
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        yield from progress.track(items, description=description)
