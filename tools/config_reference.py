"""Prints docs/config.md from the comments in iats_d2/config.py."""

import inspect
import re

from iats_d2 import config

HEADING = """# Config reference

The keys that `add_iats_config` adds, with their defaults. The files in `configs/` override many.
`python tools/config_reference.py > docs/config.md` writes this page from `iats_d2/config.py`.

| Key | Default | Meaning |
|---|---|---|"""


def main() -> None:
    print(HEADING)
    for comment, name, value in re.findall(r"# (.*)\n +([\w.]+) = (.*)", inspect.getsource(config)):
        default = "Printable ASCII" if value == "PRINTABLE_ASCII" else f"`{value}`"
        if value.startswith("tuple("):
            default = f"`{eval(value, vars(config))}`"
        print(f"| `{name.removeprefix('cfg.').upper()}` | {default} | {comment} |")


if __name__ == "__main__":
    main()
