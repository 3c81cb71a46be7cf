import json

import pytest
from helpers import SMALL, flat, run_cli

from iats_d2 import InputError
from iats_d2.model_file import ModelFile
from iats_d2.pipeline.charset_file import characters_of
from iats_d2.training.configs import load_config


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"SOLVER:\n  MAX_ITER: 5\nSEED: 1\nSOLVER:\n  BASE_LR: 0.1\n", "line 4: SOLVER is given"),
        (b"SOLVER:\n  MAX_ITER: 5\n  MAX_ITER: 6\n", r"line 3: SOLVER\.MAX_ITER is given"),
        ("OUTPUT_DIR: café".encode("cp1252"), "not UTF-8"),
        (b"", "holds no `KEY: value` settings"),
    ],
)
def test_a_doubtful_config_or_base_is_named(tmp_path, content, message):
    (tmp_path / "base.yaml").write_bytes(content)
    (tmp_path / "mine.yaml").write_text("_BASE_: base.yaml")
    for name in ("base.yaml", "mine.yaml"):
        with pytest.raises(InputError, match=rf"base\.yaml: {message}"):
            load_config(tmp_path / name)


@pytest.mark.parametrize("text", ["1234567890", "0.5", "1,2", "None", "[]", "abc'\"\\ é"])
def test_a_string_stays_one_whatever_it_looks_like(tmp_path, text):
    content = f"MODEL:\r\n  READER:\r\n    CHARSET: {json.dumps(text)}\r\n"
    (tmp_path / "c.yaml").write_bytes(content.encode("utf-8-sig"))
    cfg = load_config(tmp_path / "c.yaml", ["OUTPUT_DIR", text, "SEED", "7"])
    assert (text, text, 7) == (cfg.MODEL.READER.CHARSET, cfg.OUTPUT_DIR, cfg.SEED)
    (tmp_path / "dumped.yaml").write_text(cfg.dump())
    assert text == load_config(tmp_path / "dumped.yaml").MODEL.READER.CHARSET


@pytest.mark.parametrize("content", ["012é", "\ufeff0\r\n1\r\n2\r\n1\r\ne\u0301\r\n"])
def test_the_charset_may_be_a_file(tmp_path, content):
    (chars := tmp_path / "chars.txt").write_bytes(content.encode())
    assert run_cli("train", "--charset", chars, "--out", tmp_path / "run", *flat(SMALL)) == 0
    assert ModelFile.read(tmp_path / "run/model_final.safetensors").charset == "012é"
    assert run_cli("synth", "--charset", chars, "--count", 1, "--out", tmp_path / "set") == 0
    words = json.loads((tmp_path / "set/labels.json").read_bytes())["annotations"]
    assert words and set("".join(word["text"] for word in words)) <= set("012é")


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ("012 \n", "012"),
        ("0 \r\n1  \t\r\n   \r\n2 ", "012"),
        ("0\r\n \r\n1\r\n", "0 1"),
        (" !0", " !0"),
        ("0 1\n", "0 1"),
    ],
)
def test_a_charset_file_gives_the_space_only_where_it_is_meant(tmp_path, content, wanted):
    (chars := tmp_path / "chars.txt").write_bytes(content.encode())
    assert characters_of(str(chars)) == wanted


def test_a_missing_charset_file_is_not_taken_as_letters():
    with pytest.raises(InputError, match=r"chars\.txt: No such file"):
        characters_of("chars.txt")
    assert characters_of("ab" * 500) == "ab" * 500
