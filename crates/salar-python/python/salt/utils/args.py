import inspect
import shlex
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple


def clean_kwargs(**kwargs: Any) -> Dict[str, Any]:
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def split_input(val: Any) -> List[Any]:
    return val if isinstance(val, list) else [part.strip() for part in str(val).split(",")]


class ArgSpec(NamedTuple):
    args: List[str]
    varargs: Optional[str]
    keywords: Optional[str]
    defaults: Optional[Tuple[Any, ...]]


def get_function_argspec(func: Callable[..., Any]) -> ArgSpec:
    spec = inspect.getfullargspec(inspect.unwrap(func))
    return ArgSpec(spec.args[1:] if inspect.ismethod(func) else spec.args, spec.varargs, spec.varkw, spec.defaults)
