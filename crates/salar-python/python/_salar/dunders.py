"""`__salt__`, `__pillar__` and their like. Each asks salar for only what is read."""

import copy
import importlib
from types import ModuleType
from typing import Any, Callable, Dict, Iterator, List, Mapping, MutableMapping

from . import codec, link

Function = Callable[..., Any]

# The names of Salt's own files, where they are not those of their modules.
FILES = {"aptpkg": "pkg", "cmdmod": "cmd", "systemd_service": "service", "useradd": "user", "yumpkg": "pkg"}
UTILITIES = {"docker": "dockermod"}
QUIET = {"_run_quiet": "run", "_run_all_quiet": "run_all"}

context: Dict[str, Any] = {}
# Modules find it as `sys.modules[__salt__["test.ping"].__module__].__context__`.
__context__ = context


class Store(MutableMapping[Any, Any]):
    """Grains, pillar or the configuration. Setting a top-level key reaches salar."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.known: Dict[Any, Any] = {}
        self.whole = False

    def forget(self) -> None:
        self.known, self.whole = {}, False

    def value(self) -> Dict[Any, Any]:
        if not self.whole:
            self.known, self.whole = {**link.ask("read", store=self.name), **self.known}, True
        return self.known

    def __getitem__(self, key: Any) -> Any:
        if key not in self.known and not self.whole:
            # Answering may run other custom code, which replaces `known`.
            found = link.ask("read", store=self.name, keys=[key])
            self.known.update(found)
        return self.known[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        link.ask("write", store=self.name, key=key, values=[value])
        self.known[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]
        link.ask("write", store=self.name, key=key, values=[])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def copy(self) -> Dict[Any, Any]:
        return dict(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo: Dict[int, Any]) -> Dict[Any, Any]:
        return copy.deepcopy(self.value(), memo)


class Options(Store):
    """The configuration. Salt's own modules count on the grains, pillar and every setting of Salt's being there."""

    @staticmethod
    def defaults() -> Dict[str, Any]:
        try:
            known: Dict[str, Any] = importlib.import_module("salt.config").DEFAULT_MINION_OPTS
        except ImportError:
            return {}
        # Salt's own defaults would have it look for a master called `salt`.
        return {**known, "file_client": "local", "master": "master.invalid"}

    def value(self) -> Dict[Any, Any]:
        if not self.whole:
            # Reading them may run other custom code, which makes this forget what it knows.
            others = {"grains": grains.value(), "pillar": pillar.value()}
            self.known = {**self.defaults(), **super().value(), **others}
        return self.known

    def __getitem__(self, key: Any) -> Any:
        if key in ("grains", "pillar"):
            return (grains if key == "grains" else pillar).value()
        try:
            return super().__getitem__(key)
        except KeyError:
            return self.defaults()[key]


grains, pillar, opts = Store("grains"), Store("pillar"), Options("opts")


def forget() -> None:
    """salar has had its turn, and may have changed them."""
    for store in (grains, pillar, opts):
        store.forget()


def in_salar(kind: str, name: str, built_in: bool = False) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        # Salt hides logins in its log with this function. salar does that by itself.
        kwargs.pop("log_callback", None)
        try:
            reply = link.ask(kind, name=name, args=args, kwargs=kwargs, built_in=built_in)
        finally:
            forget()
        for given, changed in zip(args, reply.get("args", ())):
            if isinstance(given, dict) and given != changed:
                given.clear()
                given.update(changed)
        if reply.get("retcode") is not None:
            context["retcode"] = reply["retcode"]
        # A caller may pass its own marker as a default, and then test for that very object.
        markers = (each for each in (*args, *kwargs.values()) if codec.is_opaque(each))
        return next((each for each in markers if str(each) == reply["value"]), reply["value"])

    call.__name__ = name.rpartition(".")[2]
    return call


class Functions(Mapping[str, Function]):
    """`kind` is `function` or `state`. Custom code calls custom code directly, objects and all."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __getitem__(self, name: str) -> Function:
        from . import loader

        found = link.ask("find", kind=self.kind, name=name)
        if isinstance(found, str):
            raise KeyError(found)
        if found is None:
            return in_salar(self.kind, name)
        return loader.load(found["file"]).functions[name.partition(".")[2]]

    def missing_fun_string(self, name: str) -> str:
        return str(link.ask("find", kind=self.kind, name=name))

    def names(self) -> List[str]:
        names: List[str] = link.ask("names", kind=self.kind)
        return names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __len__(self) -> int:
        return len(self.names())

    def __getattr__(self, module: str) -> "Prefixed":
        if module.startswith("_"):
            raise AttributeError(module)
        return Prefixed(self, module)


class Prefixed:
    """The `salt.cmd` of `salt.cmd.run()`."""

    def __init__(self, functions: Functions, module: str) -> None:
        self._functions, self._module = functions, module

    def __getattr__(self, name: str) -> Function:
        return self._functions[f"{self._module}.{name}"]


class BuiltIn(ModuleType):
    """`salt.modules.NAME` and `salt.states.NAME`: salar's own functions, whatever overrides them."""

    def __getattr__(self, name: str) -> Function:
        _, folder, file = self.__name__.split(".")
        kind = "function" if folder == "modules" else "state"
        whole = f"{FILES.get(file, file)}.{QUIET.get(name, name.rstrip('_'))}"
        if name.startswith("__") or link.ask("find", kind=kind, name=whole, built_in=True):
            raise AttributeError(f"salar's `salt` package lacks `{self.__name__}.{name}`")
        return in_salar(kind, whole, built_in=True)


class Utilities(Dict[str, Function]):
    """`__utils__`, which is the tree's `_utils` and then `salt.utils`, or `__serializers__`."""

    def __init__(self, package: str) -> None:
        self.package = package

    def __missing__(self, name: str) -> Function:
        stem, _, function = name.partition(".")
        own = link.ask("locate", path=f"_{self.package}/{stem}")
        try:
            module = importlib.import_module(stem if own else f"salt.{self.package}.{UTILITIES.get(stem, stem)}")
            found: Function = getattr(module, function)
        except (AttributeError, ImportError) as fault:
            raise KeyError(f"{name}: {fault}") from None
        vars(module).update(ALL)
        return found

    def __contains__(self, name: object) -> bool:
        try:
            return callable(self[str(name)])
        except KeyError:
            return False


functions = Functions("function")

ALL = {
    "__context__": context,
    "__grains__": grains,
    "__opts__": opts,
    "__pillar__": pillar,
    "__proxy__": {},
    "__salt__": functions,
    "__serializers__": Utilities("serializers"),
    "__states__": Functions("state"),
    "__utils__": Utilities("utils"),
}
