"""The installed Salt and its extensions."""

import importlib.util
import os
import sys
from typing import Any, Dict, Iterator, List

from . import dunders, link


def extensions() -> Iterator[str]:
    """Gives the modules that packages announce to Salt. `importlib.metadata` takes far longer, and is not in 3.6."""
    for folder in filter(os.path.isdir, sys.path):
        for entry in sorted(os.listdir(folder)):
            path = os.path.join(folder, entry, "entry_points.txt")
            if entry.endswith("-info") and os.path.isfile(path):
                with open(path, encoding="utf-8") as file:
                    section = file.read().partition("[salt.loader]")[2].partition("\n[")[0]
                for line in filter(str.strip, section.splitlines()):
                    yield line.partition("=")[2].partition(":")[0].strip()


def packages() -> List[Dict[str, str]]:
    importlib.invalidate_caches()
    found = []
    for name in dict.fromkeys([*extensions(), "salt"]):
        try:
            spec = importlib.util.find_spec(name)
        except (ImportError, ValueError):
            continue
        # salar's own small `salt` package has no origin.
        if spec and spec.origin:
            found.append({"name": name, "folder": os.path.dirname(spec.origin)})
    return found


class FileClient:
    """What `#!pyobjects` fetches its imports with."""

    def __init__(self, *_: object) -> None:
        self.cache_file = dunders.in_salar("function", "cp.cache_file")

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        pass


def prepare_renderer(members: Dict[str, Any]) -> None:
    """Keeps `#!pyobjects` from Salt's loader, which would import every module to learn the states' names."""
    if "load_states" in members and "pyobjects_states" not in dunders.context:
        members["get_file_client"] = FileClient
        states = dunders.context["pyobjects_states"] = {}
        for name in link.ask("state_names"):
            module, _, function = name.partition(".")
            if module.isidentifier():
                states.setdefault(module, []).append(function)
