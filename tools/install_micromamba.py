"""Installs conda-forge's micromamba into a folder, for machines that have no conda of any kind."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str) -> None:
    packages = await solve(
        ["conda-forge"], ["micromamba"], virtual_packages=VirtualPackage.detect()
    )
    await install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
