"""What salar asks for."""

import contextlib
import inspect
import io
import os
import sys
from types import ModuleType
from typing import Any, Callable, Dict, Iterator, List, Optional

from . import codec, dunders, faults, installed, link, loader, resources

Named = Dict[str, Any]


def handler(function: Callable[..., object]) -> None:
    def handle(**fields: Any) -> object:
        dunders.forget()
        try:
            return function(**fields)
        finally:
            dunders.forget()

    link.handlers[function.__name__] = handle


@contextlib.contextmanager
def seeing(**variables: Any) -> Iterator[None]:
    before = {name: loader.variables.get(name) for name in variables}
    loader.publish(**variables)
    try:
        yield
    finally:
        loader.publish(**before)


def parameters(function: dunders.Function) -> List[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        return []


@handler
def load(file: str) -> Optional[Named]:
    if file.startswith("_resources/"):
        resources.enter()
    loaded = loader.load(file)
    members = {
        name: {
            "doc": inspect.getdoc(function) or "",
            "parameters": {each.name: each.kind.name for each in parameters(function)},
        }
        for name, function in loaded.functions.items()
    }
    return {"names": loaded.names, "declined": loaded.declined, "members": members} if loaded.ready else None


@handler
def function(file: str, name: str, args: List[Any], kwargs: Named, saltenv: str) -> Named:
    before = codec.encode(args)
    dunders.context.pop("retcode", None)
    with seeing(__env__=saltenv):
        value = loader.load(file).functions[name](*args, **kwargs)
    # Templates rely on changes that a function makes in place.
    changed = args if codec.encode(args) != before else []
    return {"value": value, "retcode": dunders.context.get("retcode"), "args": changed}


@handler
def state(file: str, name: str, kwargs: Named, low: Named, saltenv: str, umask: int) -> Named:
    loaded = loader.load(file)
    before = os.umask(umask)
    try:
        with seeing(__env__=saltenv, __low__=low):
            if not loaded.begun and "mod_init" in loaded.functions:
                loaded.begun = bool(loaded.functions["mod_init"](low))
            return {"value": loaded.functions[name](**kwargs)}
    finally:
        os.umask(before)


@handler
def aggregate(file: str, name: str, own: int, chunks: List[Named], running: Named, saltenv: str) -> Named:
    with seeing(__env__=saltenv):
        return {"low": loader.load(file).functions["mod_aggregate"](chunks[own], chunks, running), "chunks": chunks}


@handler
def packages() -> object:
    return installed.packages()


@handler
def renderer(file: str, name: str, data: object, options: Named) -> Named:
    loaded, saltenv = loader.load(file), options.pop("saltenv")
    installed.prepare_renderer(loaded.members)
    with seeing(__env__=saltenv):
        given = io.StringIO(data) if isinstance(data, str) else data
        value = loaded.functions[name](given, saltenv, options.pop("sls"), **options)
    return {"value": value.getvalue() if isinstance(value, io.StringIO) else value}


@handler
def grains(files: List[str]) -> Named:
    found: List[Named] = []
    failures = []
    for file in files:
        functions: List[dunders.Function] = []
        try:
            functions += loader.load(file).functions.values()
        except BaseException as fault:  # noqa: BLE001
            failures.append(faults.describe(fault))
        for function in functions:
            try:
                result = function(**grain_arguments(function, found))
            except BaseException as fault:  # noqa: BLE001
                failures.append(faults.describe(fault))
            else:
                found += [result] if isinstance(result, dict) else []
    return {"found": found, "failures": failures}


def grain_arguments(function: dunders.Function, found: List[Named]) -> Named:
    wanted = [each.name for each in parameters(function)]
    arguments: Named = {"proxy": None} if "proxy" in wanted else {}
    if "grains" in wanted:
        arguments["grains"] = {key: value for layer in (dunders.grains, *found) for key, value in layer.items()}
    return arguments


@handler
def discover(kind: str, file: str) -> Named:
    return {"grains": resources.discover(kind, file)}


@handler
def render(file: loader.File, variables: Named) -> object:
    module = ModuleType("template")
    plain = {"salt": dunders.functions, "grains": dunders.grains, "pillar": dunders.pillar, "opts": dunders.opts}
    vars(module).update(plain, **variables)
    with seeing(__env__=variables["saltenv"]):
        loader.execute(module, file)
        vars(module).update(variables)
        if "run" not in vars(module):
            raise NameError(f"{file['name']} has no function `run`")
        return module.run()


def main() -> None:
    sys.meta_path.append(loader.Importer())
    link.send(codec.encode(["answer", None]))
    link.listen()
