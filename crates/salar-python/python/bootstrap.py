"""The first code that the helper runs. It makes the rest importable with nothing written to disk.

salar adds a call of `start` with the text of every other file here. All of it keeps to what
Python 3.6 has, which is the `python3` of some supported systems.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Dict, Optional

FORWARDED = ("salt.modules", "salt.states")


class Shipped(ModuleType):
    def __getattr__(self, name: str) -> Any:
        # In Salt, much of the package is imported before any custom code runs.
        whole = f"{self.__name__}.{name}"
        if not name.startswith("__") and "__path__" in vars(self):
            try:
                return importlib.import_module(whole)
            except ModuleNotFoundError:
                pass
        raise AttributeError(f"salar's `salt` package lacks `{whole}`")


class Importer:
    def __init__(self, sources: Dict[str, str]) -> None:
        self.sources = sources
        # salar's small `salt` package steps aside for an installed one. A folder of that name is none.
        installed = PathFinder.find_spec("salt")
        self.packages = ("_salar",) if installed and installed.loader and installed.has_location else ("salt", "_salar")

    def find_spec(self, name: str, *_: object) -> Optional[ModuleSpec]:
        if name.partition(".")[0] not in self.packages or name.startswith("salt.loaded."):
            return None
        path = name.replace(".", "/")
        is_package = any(file.startswith(path + "/") for file in self.sources) or name in FORWARDED
        if not (is_package or path + ".py" in self.sources or self.forwards(name)):
            raise ModuleNotFoundError(f"salar's `salt` package lacks `{name}`")
        loader: Any = self
        return ModuleSpec(name, loader, is_package=is_package)

    @staticmethod
    def forwards(name: str) -> bool:
        return name.rpartition(".")[0] in FORWARDED

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        if self.forwards(spec.name):
            module: ModuleType = importlib.import_module("_salar.dunders").BuiltIn(spec.name)
            return module
        return Shipped(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.replace(".", "/")
        text = self.sources.get(path + ".py") or self.sources.get(path + "/__init__.py", "")
        exec(compile(text, f"<salar>/{path}.py", "exec"), vars(module))  # noqa: S102


def start(sources: Dict[str, str]) -> None:
    sys.meta_path.insert(0, Importer(sources))
    importlib.import_module("_salar.main").main()
