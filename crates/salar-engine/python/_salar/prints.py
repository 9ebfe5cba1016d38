"""The `print` of the tree's modules, which notes the first stray one of each call."""

import contextlib
import sys
from typing import Any, Iterator, List

from . import faults

_calls: List[List[str]] = []


@contextlib.contextmanager
def watching() -> Iterator[List[str]]:
    """Gives a list, which gets the place and traceback of a `print` to standard output."""
    _calls.append([])
    try:
        yield _calls[-1]
    finally:
        _calls.pop()


def noting(*values: object, **options: Any) -> None:
    if _calls and not _calls[-1] and (options.get("file") or sys.stdout) is sys.__stdout__:
        _calls[-1].append(faults.here("it printed to standard output"))
    print(*values, **options)
