"""install-conda.py PREFIX SPEC...: installs from conda-forge, on a machine that has no micromamba."""

import asyncio
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(install(sys.argv[1], sys.argv[2:]))
