from types import FunctionType
from typing import Any, Dict, Optional


def namespaced_function(function: FunctionType, global_dict: Dict[str, Any], **_: object) -> FunctionType:
    """Returns a copy of a function that sees other globals."""
    copy = FunctionType(function.__code__, global_dict, function.__name__, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy


def alias_function(fun: FunctionType, name: str, doc: Optional[str] = None) -> FunctionType:
    alias = namespaced_function(fun, fun.__globals__)
    alias.__name__, alias.__doc__ = name, doc or fun.__doc__
    return alias
