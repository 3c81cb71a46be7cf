import pytest
from helpers import run_cli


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
