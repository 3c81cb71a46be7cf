import os
import unicodedata

from ..errors import InputError
from ..files import read_text


def characters_of(option: str) -> str:
    """What ``--charset`` means: its own characters, or those of the file that it names."""
    if not os.path.isfile(option) and not option.lower().endswith(".txt"):
        return option
    text = unicodedata.normalize("NFC", read_text(option))
    if not text.strip():
        raise InputError(f"{option}: holds no characters")
    return "".join(dict.fromkeys(c for c in text if c not in "\t\n"))
