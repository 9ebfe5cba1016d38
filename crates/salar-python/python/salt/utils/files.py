import contextlib
import fcntl
import os
import shutil
import tempfile
from typing import IO, Any, Iterator


def fopen(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if "b" not in mode:
        kwargs.setdefault("encoding", "utf-8")
    return open(path, mode, *args, **kwargs)


@contextlib.contextmanager
def flopen(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    with fopen(path, mode, *args, **kwargs) as file:
        fcntl.flock(file, fcntl.LOCK_EX if set(mode) & set("aw+") else fcntl.LOCK_SH)
        yield file


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(tgt: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(tgt)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        remove(path)


@contextlib.contextmanager
def set_umask(mask: int) -> Iterator[None]:
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)
