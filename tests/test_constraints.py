"""`--allow` and `--lexicon`."""

import string
import tracemalloc

import pytest
from helpers import readings, rectangle, run_cli, sign, worded, words_in
from PIL import Image

from iats_d2 import InputError, Spotter
from iats_d2.pipeline.constraints import Constraints
from iats_d2.pipeline.lexicon import Lexicon
from iats_d2.pipeline.lexicon_files import read_entries
from iats_d2.structures import PRINTABLE_ASCII, TextBoundaries


@pytest.mark.parametrize(
    ("allow", "raw", "again", "wanted"),
    [
        (string.digits, "4O7", "407", "407"),
        (string.digits, "l0S", "105", "105"),
        (string.ascii_uppercase, "M1lK", "MILK", "MILK"),
        (string.ascii_uppercase, "Café", "CAFE", "CAFE"),
        (string.digits, "12.50", "1250", ""),
        (string.digits, "3,75", "375", ""),
        (string.digits, "-18", "18", ""),
        (string.digits, "ZOO", "700", ""),
        (string.digits, "ZOO", "200", ""),
        (string.digits, "B12", "312", ""),
        (string.digits, "B12", "812", ""),
        (string.digits, "4O7", "401", ""),
        (string.digits + ".", "1,250", "1.250", ""),
    ],
)
def test_allow_swaps_only_look_alikes_however_sure_the_reader_is(allow, raw, again, wanted):
    words = worded(TextBoundaries.from_polygons([rectangle(0, 0, 9, 3)], 8), [raw])
    constraints = Constraints(PRINTABLE_ASCII + "é", allow, None)
    words = constraints.apply(words, lambda: lambda *_: readings([again], [0.0]))
    assert (*words.raw_texts, *words.texts) == (raw, wanted)


def test_allowing_digits_makes_no_other_number_of_a_picture():
    spotter = Spotter(allow=string.digits)
    wanted = {"12.50": "", "3,75": "", "-18": "", "ZOO": "", "B12": "", "4O7": "407"}
    for text, result in wanted.items():
        words = spotter.read_crop(sign(text, (30 * len(text) + 14, 50)))
        assert words.pred_transcripts.tolist() == [result], text


def test_the_allowed_characters_may_be_a_file(tmp_path, capsys):
    Image.fromarray(sign("4O7", (104, 50))).save(crop := tmp_path / "crop.png")
    (digits := tmp_path / "digits.txt").write_text("\n".join(string.digits))
    assert run_cli("read", crop, "--cropped", "--text", "--allow", digits) == 0
    assert capsys.readouterr().out.split()[-1] == "407"


def test_an_entry_of_two_words_matches_both():
    words = words_in(Spotter(lexicon=["Boston", "New York"]), sign("NEW YORK"))
    assert [word["text"] for word in words] == ["New", "York"]
    assert Lexicon.of(["New York"]).with_single_words().match("NEWYORK") == "New York"


@pytest.mark.parametrize(
    "content",
    [
        'Harbour\nNew York\n12,500\n5" nail\n',
        '\ufeffHarbour\r\nNew York \r\n\ufeff12,500\r\n5" nail',
        'Harbour\t31\nNew York\t1,200\n12,500\t0.5\n5" nail\t1\n',
        "word\tcount\r\nHarbour\t31\t\r\nNew York\t2\t\r\n12,500\t5\t\r\n"
        '"5"" nail"\t1\t\r\n\t\t\r\n',
        'Harbour\r\nNew York\r\n"12,500"\r\n"5"" nail"\r\n',
        'Harbour,\r\nNew York,\r\n12,500\r\n"5"" nail",\r\n,\r\n',
    ],
)
def test_a_lexicon_as_people_and_spreadsheets_save_it(tmp_path, content):
    (tmp_path / "words.txt").write_bytes(content.encode())
    lexicon, entries = (
        Lexicon.read(tmp_path / "words.txt"),
        ["Harbour", "New York", "12,500", '5" nail'],
    )
    assert [lexicon.match(entry + "x") for entry in entries] == entries
    assert lexicon.match("word") is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("apple, pear, plum", "line 1: .* split by commas"),
        ("101,102,7", "line 1: .* split by commas"),
        ("apple;pear", "line 1: .* semicolons"),
        ("word,count\nA1,12\npear,3", "line 1: .* split by commas"),
        ("apple\tpear\tplum", "line 1: has a tab before 'plum'"),
        ("apple\t3\npear\tfruit", "line 2: has a tab before 'fruit'"),
    ],
)
def test_a_lexicon_that_is_a_table_gets_a_message(tmp_path, content, message):
    (tmp_path / "words.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        Lexicon.read(tmp_path / "words.txt")


@pytest.mark.parametrize("content", ["apple\npear".encode("utf-16-le"), b"apple\npe" + bytes(99)])
def test_a_lexicon_with_zero_bytes_gets_a_message(tmp_path, content):
    (tmp_path / "words.txt").write_bytes(content)
    with pytest.raises(InputError, match=r"words\.txt: .* damaged or not UTF-8"):
        Lexicon.read(tmp_path / "words.txt")


def test_a_pair_list_may_be_split_by_tabs(tmp_path):
    (path := tmp_path / "x_pair_list.txt").write_text("MCDONALD\tMcDonald\nNEW YORK\tNew York\n")
    assert list(map(Lexicon.read(path).match, ["mcdonald", "new york"])) == ["McDonald", "New York"]


def test_a_lexicon_of_a_files_lines_drops_their_line_breaks():
    lexicon = Lexicon.of(["Harbour\n", "\n", "Road \r\n"])
    assert list(map(lexicon.match, ["harbour", "raad", "x"])) == ["Harbour", "Road", None]


def test_matching_builds_nothing_that_grows_with_the_lexicon():
    lexicon = Lexicon.of(f"word{number}" for number in range(200_000))
    tracemalloc.start()
    matches = [lexicon.match(reading) for reading in ("ward123456", "nothing")]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert matches == ["word123456", None] and peak < 1_000_000


def test_counts_after_a_space_are_refused_and_a_tab_settles_them(tmp_path):
    (path := tmp_path / "words.txt").write_text("Gate 1\nGate 2\nGate 3\n")
    with pytest.raises(InputError, match="every line ends in a number, as 'Gate 1' does"):
        read_entries(path)
    path.write_text("Gate 1\t\nGate 2\nGate 3\n")
    assert read_entries(path) == ["Gate 1", "Gate 2", "Gate 3"]
