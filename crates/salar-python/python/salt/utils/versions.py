import functools
import logging
import operator
import re
from typing import Callable, Optional

OPERATORS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">=": "ge", ">": "gt"}
STAGES = ["dev", "a", "b", "rc", "", "post"]
VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(?:[-._]?(dev|a|b|rc|post)[-._]?(\d*))?(?:\+.*)?")


@functools.total_ordering
class LooseVersion:
    """Compares runs of digits as numbers, which come after words."""

    def __init__(self, vstring: object) -> None:
        self.vstring = str(vstring)
        parts = re.findall(r"[0-9]+|[^0-9.]+", self.vstring)
        self.version = [int(part) if part.isdecimal() else part for part in parts]
        self._key = [(isinstance(part, int), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key == type(self)(other)._key

    def __lt__(self, other: object) -> bool:
        return self._key < type(self)(other)._key

    def __hash__(self) -> int:
        return hash(tuple(self._key))

    def __str__(self) -> str:
        return self.vstring


def version_cmp(pkg1: object, pkg2: object) -> int:
    first, second = LooseVersion(pkg1), LooseVersion(pkg2)
    return (first > second) - (first < second)


def compare(ver1: str = "", oper: str = "==", ver2: str = "", cmp_func: Optional[Callable[..., int]] = None) -> bool:
    return oper in OPERATORS and bool(getattr(operator, OPERATORS[oper])((cmp_func or version_cmp)(ver1, ver2), 0))


class Version(LooseVersion):
    """Compares as Python's packages do, for releases and their `a`, `b`, `rc`, `dev` and `post` forms."""

    def __init__(self, vstring: object) -> None:
        super().__init__(vstring)
        found = VERSION.fullmatch(self.vstring.strip().lower())
        if not found:
            raise ValueError(f"`{vstring}` is not a version")
        self.release = tuple(map(int, found[1].split(".")))
        self.major, self.minor, self.micro = (*self.release, 0, 0)[:3]
        numbers = re.sub(r"(\.0+)+$", "", found[1]).split(".")
        stage = [(False, -1), (True, STAGES.index(found[2] or "")), (True, int(found[3] or 0))]
        self._key = [*((True, int(each)) for each in numbers), *stage]


def warn_until(version: object, message: str, **_: object) -> None:
    logging.getLogger(__name__).warning(message.replace("{version}", str(version)))
