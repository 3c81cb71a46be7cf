from collections.abc import Iterator
from contextlib import contextmanager

HOW_TO_INSTALL = (
    "needs the full install: get Detectron2 "
    "(`conda install -c conda-forge python=3.13 detectron2`), then run "
    "`pip install --no-build-isolation '.[train]'` in the source folder of iats_d2."
)


class InputError(ValueError):
    """A bad path, config, dataset or weights file. The message is one line that names it."""


class TooLargeError(InputError):
    """A photo past a stated limit."""


def one_line(error: Exception) -> str:
    """Another library's message, fit to stand in an ``InputError``."""
    return " ".join(str(error).strip("'\"").split())


@contextmanager
def located(place: object) -> Iterator[None]:
    """Turns whatever goes wrong in taking apart a user's data into an error at ``place``."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from error
    except (OverflowError, ValueError) as error:
        raise InputError(f"{place}: {error}") from error
    except (AttributeError, IndexError, TypeError) as error:
        raise InputError(f"{place}: not in the expected format ({error})") from error
