"""What the benchmarks share: they measure through the commands that users run."""

import subprocess
import sys
from pathlib import Path


def iats(*arguments: object) -> str:
    """Run the command of this Python's environment, and return what it printed."""
    command = [str(Path(sys.executable).with_name("iats")), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
