class InputError(ValueError):
    """A bad path, config, dataset or weights file. The message is one line that names it."""


def one_line(error: Exception) -> str:
    """Another library's message, fit to stand in an ``InputError``."""
    return " ".join(str(error).strip("'\"").split())
