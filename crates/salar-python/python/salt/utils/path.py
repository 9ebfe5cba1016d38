import os
import shutil
from typing import Iterable, Optional

SYSTEM = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin"

os_walk = os.walk
islink = os.path.islink
readlink = os.readlink


def which(exe: Optional[str] = None) -> Optional[str]:
    return shutil.which(exe, path=f"{os.environ.get('PATH') or SYSTEM}:{SYSTEM}") if exe else None


def which_bin(exes: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(which, exes)), None)


def join(first: str, *others: str) -> str:
    """Unlike `os.path.join`, an absolute part does not start afresh."""
    return os.path.normpath(os.path.join(first, *(part.lstrip("/") for part in others)))
