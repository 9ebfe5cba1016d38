import functools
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
