"""Prints which Salt has each module that salar lacks, for `crates/salar-python/src/bridge/origins.txt`.

Usage: python3 dev/origins.py "$(dev/lab salt)" "$(dev/lab salt-3006)"
"""

import ast
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

REFERENCE = Path(__file__).parent.parent / "docs/reference"
FOREIGN = ("aix", "freebsd", "mac_", "netbsd", "openbsd", "smartos", "solaris", "win_")


def built_in(kind: str) -> set[str]:
    pages = "".join(page.read_text() for page in REFERENCE.glob("*.md"))
    return set(re.findall(rf"^## `([\w.]+)` \({kind}\)", pages, re.MULTILINE))


def members(tree: ast.Module) -> Iterator[str]:
    aliases = {}
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__func_alias__":
            aliases = ast.literal_eval(node.value)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith(("_", "mod_")):
            yield aliases.get(node.name, node.name)
        elif isinstance(node, ast.Assign) and "alias_function(" in ast.unparse(node.value):
            yield ast.unparse(node.targets[0])


def names(folder: Path, own: set[str], is_foreign: bool) -> Iterator[str]:
    modules = {name.partition(".")[0] for name in own}
    for path in [*folder.glob("*.py"), *folder.glob("*/__init__.py")]:
        stem = path.parent.name if path.parent != folder else path.stem
        if stem.startswith("_") or stem.startswith(FOREIGN) != is_foreign:
            continue
        text = path.read_text()
        virtual = re.search(r'^__virtualname__ = "(\w+)"', text, re.MULTILINE)
        module = virtual[1] if virtual else stem
        if module in modules:
            yield from {f"{module}.{member}" for member in members(ast.parse(text))} - own
        else:
            yield module


def main() -> None:
    own = {"states": built_in("state"), "modules": built_in("function")}
    hosted = ("beacons", "engines", "returners", "tops")
    for folder in ("states", "modules", "pillar", "sdb", "renderers", *hosted):
        seen: set[str] = set()
        for version, programs in zip(("3008", "3006", "other", "other"), sys.argv[1:] * 2):
            (salt,) = Path(programs).parent.glob("lib/python3*/site-packages/salt")
            found = set(names(salt / folder, own.get(folder, set()), version == "other")) - seen
            seen |= found
            for line in textwrap.wrap(" ".join(sorted(found)), 140):
                print(version, folder, line)


main()
