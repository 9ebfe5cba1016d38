import functools
import sys
from typing import Any, Callable, Dict, TypeVar

T = TypeVar("T")


def memoize(function: Callable[..., T]) -> Callable[..., T]:
    known: Dict[str, T] = {}

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> T:
        key = repr((args, sorted(kwargs.items())))
        if key not in known:
            known[key] = function(*args, **kwargs)
        return known[key]

    return remembering


def depends(*dependencies: Any, fallback_function: Any = None) -> Callable[[Any], Any]:
    """Leaves a function out of its module unless each dependency is true, or is a module that was imported."""

    def decorate(function: Any) -> Any:
        known = function.__globals__
        is_met = all(each if isinstance(each, bool) else each in known or each in sys.modules for each in dependencies)
        return function if is_met else fallback_function

    return decorate
