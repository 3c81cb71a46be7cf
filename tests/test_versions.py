"""What once broke on a version that we allowed. `make test-oldest` and `test-newest` run it all."""

import pytest
import yaml
from helpers import ROOT, run_cli


@pytest.mark.parametrize(
    "command",
    [
        "read",
        "eval",
        "train",
        "synth",
        "export",
        "serve",
        "data convert",
        "data check",
        "data preview",
    ],
)
def test_every_command_has_help(command, capsys):
    assert run_cli(*command.split(), "--help") == 0
    assert f"usage: iats {command}" in capsys.readouterr().out.lower()


def test_pip_keeps_the_environments_pillow():
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    (pin,) = (each for each in conda if each.startswith("pillow="))
    assert pin.replace("=", "==") in pip["pip"]
