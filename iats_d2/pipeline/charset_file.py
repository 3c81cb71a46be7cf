import os
import unicodedata

from ..errors import InputError
from ..files import read_text


def characters_of(option: str) -> str:
    """
    What ``--charset`` or ``--allow`` means: its own characters, or those of the file that it names.
    There, a space counts before another character or alone on its line, and not where it trails.
    """
    if not os.path.isfile(option) and not option.lower().endswith(".txt"):
        return option
    text = unicodedata.normalize("NFC", read_text(option))
    if not text.strip():
        raise InputError(f"{option}: holds no characters")
    lines = text.replace("\t", "").split("\n")
    kept = "".join(line if line == " " else line.rstrip(" ") for line in lines)
    return "".join(dict.fromkeys(kept))
