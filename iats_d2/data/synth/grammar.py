"""
Lines of text as they occur: prices, doses, dates, addresses, codes, and the rows of receipts.

In a template, ``{name}`` is a rule or one of the caller's words, ``[a|b]`` is a choice, and
``<...>`` is a shape in which 9 is a digit, N a digit but 0, A a capital, a a small letter and X a
digit or capital. A tab parts the cells of a row.
"""

# ruff: noqa: RUF001

import re
import string
from collections.abc import Callable, Mapping

from ..chance import Rng, pick


def _options(text: str) -> list[str]:
    """Templates that are parted by white space, with ~ for a space inside one."""
    return [template.replace("~", " ") for template in text.split()]


RULES = {
    "integer": _options("<9> <N> <N9> <N9> <N9> <N99> <N99> <N999> <N>0 <N9>0 <N>00 1<9>"),
    "count": _options("1 1 <N> <N> <N> <9> <N9>"),
    "point": _options(". . . . . ,"),
    "decimal": _options("{integer}{point}<9> <9>{point}<9> 0{point}<9> <9>{point}<999> {cents}"),
    "cents": _options(
        "<9>{point}<99> <N9>{point}<99> <N9>{point}<99> <N99>{point}<99> {integer}{point}00 "
        "{integer}{point}<9>0 0{point}<99> [<N>|<N9>|<N99>][,<999>.|.<999>,]<99>"
    ),
    # Each number has a twin without its mark, so that marks are read and not guessed.
    "number": _options(
        "{integer} {integer} {integer} {integer} {decimal} {decimal} {decimal} -{decimal} <99999> "
        "[-|+]{integer} {integer}-{integer} <N>-<N> <N>[/|:]<N9> [|<N>][½|¼|¾] [.|0]<99> <N>/<N> "
        "[<N>|<N9>|<N99>][,|,|.|']<999> <N>,<999>,<999> <999999>"
    ),
    "currency": _options("$ $ $ € € € £ £ ¥ [RM|R$|CHF|kr|Rs.|US$|zł|Kč|EUR|USD|₹]"),
    "amount": _options(
        "{cents} {cents} {cents} {cents} {cents} -{cents} {cents}[-|*|<A>|] {price}"
    ),
    "price": _options(
        "{currency}{cents} {currency}{cents} {currency}{cents} {currency}{integer} {cents}[€|~€] "
        "{currency}~{cents} -{currency}{cents} {currency}-{cents} ({cents}) <N9>[¢|p] {cents} "
        "{integer}[,-|.-|€] {currency}{cents}/{unit} {cents}~{currency}"
    ),
    "unit": _options(
        "mg mg ml ml mL µg µg mcg g g kg l L cl oz lb lbs IU mm cm m km km/h mph V W kW kWh mAh A "
        "Hz GB kcal kJ min h hrs hours days tablets drops pcs ft in µl µm mg/ml mmol/L °C °F % m²"
    ),
    "quantity": _options(
        "{number}~{unit} {number}~{unit} {decimal}~{unit} {number}{unit} {number}[%|°|°C|°F] "
        "[½|¼|¾|1½|<N>-<N>]~{unit} {integer}[×|x|~×~|~x~]{integer} [§|§~|#|No.|Nº~|±]{integer}"
    ),
    "day": _options("[0|1|2]<9> <N> [0|1|2]<9> 3[0|1]"),
    "month": _options("0<N> 0<N> 1[0|1|2] <N>"),
    "month_name": _options("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"),
    "year": _options("20<99> 20[1|2|3]<9> 19<99> <99>"),
    "date": _options(
        "{day}/{month}/{year} {month}/{day}/{year} {day}.{month}.{year} {day}-{month}-{year} "
        "{year}-{month}-{day} {month}/{year} {day}~{month_name}~{year} {month_name}~{day},~{year}"
    ),
    "time": _options("{day}:<99> {day}:<99>:<99> <N>[:|.]<9>0[am|pm|~AM|~PM] <N>:00-{day}:<9>0"),
    "phone": _options(
        "<999>-<9999> (<999>)~<999>-<9999> <999>[-|.]<999>[-|.]<9999> +<N9>~<999>~<9999999> "
        "0<99>~<9999>~<9999> <9999999999> 1-800-<999>-<9999> +<N99999999999> 0<9>-<99999999>"
    ),
    "host": _options("{word}[||{word}|-{word}|<9>].[com|com|org|net|de|fr|co.uk|io|eu|{word}]"),
    "path": ["/{word}", "/{word}/{word}", "/{word}[-|_]<99>.html", "/{word}?{word}=<999>", ""],
    "address": [
        *_options(
            "www.{host} www.{host} {host} http[s|s|]://[www.|]{host}{path}{path} [@|#]{word}"
        ),
        *("{word}[||.{word}|.{word}|_{word}|<99>]@{host}",) * 3,
    ],
    "code": _options(
        "<A9> <A99> <A999> <AA99> <AAA>-<9999> <AAAA9999999> <AA9999999999> <XXXX> <XXXXXX> <9A> "
        "<XXXXXXXXX> <XXXX>-<XXXX> <AA>-<9999>-<A> <A>-<N9> <N9a> <AA>/<999>/<99> <A9A>~<9A9> "
        "<9999999999999> 000<99999> <XXaaX9a> <N>.<9>.<N9> <A>.<A>. <A>&<A> <AA> <AAA> <AAAA> "
        "<N>[st|nd|rd|th] {misspelt} {misspelt} {misspelt}"
    ),
    "figure": _options(
        "{number} {number} {number} {price} {price} {price} {quantity} {quantity} {quantity} "
        "{date} {time} {phone} {address} {code} {code} {code} {code}"
    ),
    "punctuated": [
        *_options("{cased}[.|.|,|,|:|:|;|!|?|...|*|®|™] " * 6),
        *_options(
            "{cased}['|'|'|’]s {cased}-{cased} ({cased}) {cased}/{cased} [l|d|L|O]['|’]{word}"
        ),
        *_options(
            """["{cased}"|"{cased}|{cased}"|'{cased}'] [({cased}|{cased})|-{cased}|{cased}-]"""
        ),
        "[“{cased}”|„{cased}“|«{cased}»|»{cased}«|‘{cased}’|‚{cased}‘|‹{cased}›]",
    ],
    "little": _options(
        "a a a A I I & of to in is it at on by or an as we my no the the and for be if so up do us "
        "you not are de la le el y e o à et en un du di im zu - - <a> <aa> <A> <9> <N9>"
    ),
    "sign_word": [
        *("{cased}",) * 70,
        *("{little}", "{punctuated}") * 6,
        *("{figure}",) * 16,
        *("{characters}", "{characters}", "{symbol}", "{misspelt}", "{misspelt}"),
    ],
    "prose_word": _options("{word} {little} {little} {short} " * 4 + "{word} {Word} {punctuated}"),
    "prose_words": [" ".join(["{prose_word}"] * count) for count in (1, 2, 2, 3)],
    "prose": [
        "[{Word}|{word}] {prose_words} [{prose_words}|{prose_words}|{figure}][|||.|.|,|,|:|;]"
    ],
    "name": _options(
        "{cased} {cased} {cased} {cased}~{cased} {cased}~{cased} {cased}~{little}~{cased}"
    ),
    "label": _options(
        "{name}[||:]~{figure} {name}[||:]~{figure} {name}~{quantity} {name}~{price} {figure} "
        "{figure} {figure}~{name} {name} {name} {name}~{quantity}~{word} {symbol}~{name} "
        "{punctuated}~{punctuated} {address} {characters}~{characters}"
    ),
    "row": [
        *("{name}\t{amount}", "{name}\t{price}", "{name}:\t{figure}", "{name}\t{number}\t{amount}"),
        *("{name}:\t{name}", "<N>. {name}\t{quantity}", "{number}\t{number}\t{number}"),
        *("{name}\t{count}", "{name}\t{integer}", "{name}\t{count}\t{cents}\t{cents}"),
        *("{count}\t{name}\t{cents}", "{count} {name}\t{cents}[| <A>]"),
        *("{till_words}\t:\t{figure}", "{cents}\t{count}\t{cents}\t<A>"),
    ],
    "column": _options(
        "[<N>|<N9>] [<N>|<N9>|<N9>] [<N>|<N9>|<N9>] <N9> {integer} £[<N>|<N9>] $[<N>|<N9>] "
        "<N9>€ <N>.<9>"
    ),
    "grid": [
        "\t".join([cell] * columns)
        for cell in ("<9>", "<9>", "{count}", "[<N>|<N9>|<N9>]", "[<9>|<9>|0|<N9>|-]")
        for columns in (2, 3, 3, 4, 7)
    ],
    "till_word": _options(
        "Total Total Subtotal Cash Change Tax VAT GST Qty Price Amount Discount Rounding Item Card "
        "Invoice Receipt Cashier Date Time Tel Fax No Table Balance Due Paid Sales Net Incl. Excl."
    ),
    "till_words": _options("{till_word} {till_word} {till_word}~{till_word} {name} {name}"),
    "receipt": [
        *("{till_words}[||:| :| ({currency})| <N>%]\t{amount}",) * 4,
        *("{name} [{code}|{quantity}]\t{amount}", "<N> [x|X|@|*] {cents}\t{amount}"),
        *("<N>\t{cents}\t{amount}", "{till_words}[:| :| #|.:] [{code}|{phone}|{date}|{name}]"),
        *("{date} {time}", "{name} {name}", "{integer}, {name},[| <99999>]", "{code} {name}"),
        *(
            "[*|**|***|-|=] {name}",
            "{till_words}\t{till_word}\t{till_word}",
            "{prose_words} {name}",
        ),
    ],
    "plate": _options(
        "<AA99>~<AAA> <AAA>[-|~|]<9999> <AAA>[-|~|]<999> <9AAA999> <AA>-<999>-<AA> <999>[~|-]<AAA> "
        "<A>[|<A>]~<AA>~<N99>[|<9>] <9999>~<AAA> <AA>[~|]<99999> <99>-<AAA>-<9> <XXXXXX>[|<X>] "
        "<AA>~<999><AA> <AA>~<99>~<AA>~<9999> <XXX>~<XXXX> <A999AA>"
    ),
    "container": _options(
        "<AAA>U~<999999>~<9> <AAA>U~<999999>~<9> <AAA>U~<999>~<999>~<9> <AAA>U[~|]<9999999> "
        "<999999>~<9> [2|4][2|5][G|G|R|U]<9>"
    ),
    "display": _options(
        "[|||-]{integer}[|.<9>|.<9>|.<99>] [|||-]{integer}[|.<9>|.<9>|.<99>] <9>.<999> <9999> "
        "<99999>[|.]<9> {day}:<99> {day}:<99>[|:<99>] 0.<99> <N9>.<9>[°C|°F|°]"
    ),
    "stamp": _options(
        "[EXP|EXP.|EXP:|BB|BBE|MFG|MHD|USE~BY|BEST~BEFORE]~{date} [LOT|L|BATCH|Lot:]~{code} {date} "
        "{date}~{time} {label} {label} {name} {integer}~{name}"
    ),
    "lone": ["{run}"],
    "other_script": _options("{foreign} {foreign} {foreign}~{foreign} {foreign}~{number} {symbol}"),
    "symbol": list("←↑→↓↔↖↗↘↙⇐⇒➔➜➤▲▶▼◀■●◆•★☆♥♦♣♠✓✔☎✉✈⚠☺♿♻©®™"),
}
_SHAPES = {
    "9": string.digits,
    "N": string.digits[1:],
    "A": string.ascii_uppercase,
    "a": string.ascii_lowercase,
    "X": 2 * string.digits + string.ascii_uppercase,
}
_PLACEHOLDER = re.compile(r"\[([^\]]*)\]|\{(\w+)\}|<(\w+)>")


def expand(rng: Rng, template: str, words: Mapping[str, Callable[[], str]]) -> str:
    """Fill in ``template``. ``words`` gives a word for each name that is not a rule."""

    def filled(match: re.Match[str]) -> str:
        choices, name, shape = match.groups()
        if shape:
            return "".join(pick(rng, _SHAPES[symbol]) for symbol in shape)
        if name in words:
            return words[name]()
        return expand(rng, pick(rng, RULES[name] if name else choices.split("|")), words)

    return _PLACEHOLDER.sub(filled, template)
