"""The sets of characters that readers know."""

PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))
# ASCII, the letters of Latin-1 and Latin Extended-A, and the signs that stand beside numbers.
LATIN = (
    PRINTABLE_ASCII
    + "".join(filter(str.isalpha, map(chr, range(0xA0, 0x180))))
    + "ȘșȚț€£¥¢°½¼¾×§‘’‚“”„«»‹›"  # noqa: RUF001
)
# Stands for any character outside a charset, such as another script's letter or an arrow.
UNKNOWN_CHARACTER = "\ufffd"
# Greek and Cyrillic letters, each with the Latin one that it is drawn as.
LOOK_ALIKES = dict(
    zip(
        "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧαικνορυχ" + "АВЕЅІЈКМНОРСТУХаеѕіјкорсух",
        "ABEZHIKMNOPTYXaikvopux" + "ABESIJKMHOPCTYXaesijkopcyx",
        strict=True,
    )
)
