import functools
import operator
import re
from typing import Callable, Optional

OPERATORS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">=": "ge", ">": "gt"}


@functools.total_ordering
class LooseVersion:
    """Compares runs of digits as numbers, which come after words."""

    def __init__(self, vstring: object) -> None:
        self.vstring = str(vstring)
        parts = re.findall(r"[0-9]+|[^0-9.]+", self.vstring)
        self.version = [int(part) if part.isdecimal() else part for part in parts]
        self._key = [(isinstance(part, int), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key == LooseVersion(other)._key

    def __lt__(self, other: object) -> bool:
        return self._key < LooseVersion(other)._key

    def __hash__(self) -> int:
        return hash(tuple(self._key))

    def __str__(self) -> str:
        return self.vstring


def version_cmp(pkg1: object, pkg2: object) -> int:
    first, second = LooseVersion(pkg1), LooseVersion(pkg2)
    return (first > second) - (first < second)


def compare(ver1: str = "", oper: str = "==", ver2: str = "", cmp_func: Optional[Callable[..., int]] = None) -> bool:
    return oper in OPERATORS and bool(getattr(operator, OPERATORS[oper])((cmp_func or version_cmp)(ver1, ver2), 0))
