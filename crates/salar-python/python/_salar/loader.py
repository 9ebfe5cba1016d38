"""Loads the tree's files. Each comes from salar as a map of `name`, `path` and, unless it is installed, `text`."""

import functools
import importlib
import linecache
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any, Dict, List, Optional, Sequence

from . import dunders, link, logs

File = Dict[str, Any]

SCHEME = "salt://"
PREFIX = "salt.loaded.ext."
HOSTED = ("_beacons", "_engines", "_returners", "_runners", "_tops")

# Every module of the tree, and the variables of the current call that all of them see.
modules: List[ModuleType] = []
variables: Dict[str, Any] = {"__env__": "base"}
# The folders of the modules that are loading. As in Salt, a module can import its neighbours meanwhile.
loading: List[str] = []


def compiled(file: File) -> Any:
    if "text" not in file:
        return SourceFileLoader("installed", file["path"]).get_code("installed")
    name, text = SCHEME + file["name"], file["text"]
    if not file.get("sensitive"):
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    return compile(text.lstrip("\ufeff"), name, "exec", dont_inherit=True)


def execute(module: ModuleType, file: File) -> None:
    vars(module).update(dunders.ALL, **variables, __file__=file["path"])
    if "text" not in file or "logging" in file["text"] or "import salt" in file["text"]:
        logs.connect()
    folder = next((each for each in (file.get("module") or file["name"]).split("/")[:2] if each in HOSTED), None)
    if folder:
        importlib.import_module("_salar.hosted").prepare(module, folder, file.get("text"))
    exec(compiled(file), vars(module))  # noqa: S102


def publish(**changed: Any) -> None:
    variables.update(changed)
    for module in modules:
        vars(module).update(changed)


class Importer:
    """Finds the members of a custom package, `_utils`, and a module's neighbours."""

    def find_spec(self, name: str, path: Optional[Sequence[str]] = None, *_: object) -> Optional[ModuleSpec]:
        folders = [SCHEME + each for each in ("_utils", *loading[-1:])] if path is None else list(path)[:1]
        return next(filter(None, (self.find_in(folder, name) for folder in folders)), None)

    def find_in(self, folder: str, name: str) -> Optional[ModuleSpec]:
        if not folder.startswith(SCHEME):
            return None
        place = f"{folder}/{name.rpartition('.')[2]}"
        file = link.ask("locate", path=place[len(SCHEME) :])
        if not file:
            return None
        loader: Any = self
        spec = ModuleSpec(name, loader, loader_state=file)
        if file["name"].endswith("/__init__.py"):
            spec.submodule_search_locations = [place]
        return spec

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        modules.append(module)
        execute(module, vars(module)["__spec__"].loader_state)


class Loaded:
    """A module of functions, states or grains."""

    def __init__(self) -> None:
        self.names: List[str] = []
        self.functions: Dict[str, dunders.Function] = {}
        # Why its `__virtual__` declined.
        self.declined: Optional[str] = None
        self.members: Dict[str, Any] = {}
        self.ready = False
        self.begun = False

    def fill(self, file: File) -> None:
        folder, stem = file["module"].rsplit("/", 1)
        module = ModuleType(f"{PREFIX}{folder.replace('/_', '/').lstrip('_').replace('/', '.')}.{stem}")
        if file["name"].endswith("/__init__.py"):
            place = SCHEME + file["module"] if "text" in file else os.path.dirname(file["path"])
            vars(module).update(__path__=[place], __package__=module.__name__)
        sys.modules[module.__name__] = module
        modules.append(module)
        loading.append(folder)
        try:
            execute(module, file)
        finally:
            loading.pop()
        self.members = members = vars(module)
        if isinstance(members.get("__init__"), FunctionType):
            members["__init__"](dunders.opts)

        is_asked = "__virtual__" in members and not file.get("is_provider")
        verdict = members["__virtual__"]() if is_asked else None
        verdict, reason = (*verdict, None)[:2] if isinstance(verdict, tuple) else (verdict, None)
        if is_asked and not verdict:
            self.declined = str(reason or "its `__virtual__` returned False")
            return
        name = members.get("__virtualname__", stem) if verdict is True else verdict or stem
        self.names = [name, *members.get("__virtual_aliases__", ())]
        aliases = members.get("__func_alias__", {})
        for key, member in sorted(members.items()):
            own = isinstance(member, functools.partial) or str(getattr(member, "__module__", "")).startswith(PREFIX)
            if own and callable(member) and not isinstance(member, type) and not key.startswith("_"):
                self.functions[aliases.get(key, key)] = member


_loaded: Dict[str, Loaded] = {}


def load(key: str) -> Loaded:
    """One that is still loading comes back as it is. One that failed or declined is tried again."""
    if key not in _loaded or _loaded[key].declined:
        # A state may have installed what it imports.
        importlib.invalidate_caches()
        loaded = _loaded[key] = Loaded()
        try:
            loaded.fill(link.ask("file", name=key))
        except BaseException:
            del _loaded[key]
            raise
        loaded.ready = True
    return _loaded[key]
