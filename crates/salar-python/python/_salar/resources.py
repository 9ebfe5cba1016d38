"""The resource types of a tree."""

from typing import Any, Dict

from . import dunders, link, loader


class Minion(Dict[str, dunders.Function]):
    """`__minion__`: the functions of the minion that manages the resource."""

    def __missing__(self, name: str) -> dunders.Function:
        return dunders.in_salar("minion", name)


def begin(kind: str, file: str) -> Dict[str, dunders.Function]:
    """Loads a type, calls its `init` once, and returns its functions."""
    loader.publish(__minion__=Minion())
    loaded = loader.load(file)
    if loaded.declined:
        raise ImportError(f"salt://{file} declines to load: {loaded.declined}")
    loader.publish(__resource_funcs__={f"{kind}.{name}": each for name, each in loaded.functions.items()})
    if not loaded.begun and "init" in loaded.functions:
        loaded.functions["init"](options())
    loaded.begun = True
    return loaded.functions


def options() -> Dict[str, Any]:
    return {**dunders.opts, "pillar": link.ask("minion_pillar")}


def enter() -> None:
    """Makes the job's resource known to all the code, if it is of one of the tree's types."""
    found = link.ask("resource")
    if found:
        loader.publish(__resource__={"id": found["id"], "type": found["kind"]})
        begin(found["kind"], found["file"])


def discover(kind: str, file: str) -> Dict[str, Any]:
    functions = begin(kind, file)
    if "discover" not in functions:
        raise NameError(f"salt://{file} has no function `discover`")
    grains = {}
    for each in functions["discover"](options()) or ():
        loader.publish(__resource__={"id": each, "type": kind})
        grains[str(each)] = functions["grains"]() if "grains" in functions else {}
    return grains
