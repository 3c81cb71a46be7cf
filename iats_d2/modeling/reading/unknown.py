"""What becomes of the characters that a reader calls unknown."""

from detectron2.structures import Instances

from ...structures import UNKNOWN_CHARACTER, Transcripts


def without_other_scripts(words: Instances) -> Instances:
    """``words``, in which an icon or a word of another script has an empty text."""
    for name in ("pred_transcripts", "pred_alternatives"):
        transcripts = words.get(name)
        if (transcripts.tensor == ord(UNKNOWN_CHARACTER)).any():
            texts = list(map(_readable, transcripts))
            words.set(name, Transcripts.from_texts(texts).to(transcripts.device))
    return words


def _readable(text: str) -> str:
    if 2 * text.count(UNKNOWN_CHARACTER) >= len(text):
        return ""
    # A bullet or a trade mark can go, but a sign beside a number may change what it means.
    return text if any(map(str.isdigit, text)) else text.strip(UNKNOWN_CHARACTER)
