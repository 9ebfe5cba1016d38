"""Faults as messages: the place in the tree and the cause, and then a traceback without salar's own frames."""

import sys
from typing import Any, List


def describe(fault: BaseException) -> str:
    import traceback

    place, cause = "", f"{type(fault).__name__}: {fault}"
    if isinstance(fault, SyntaxError):
        place, cause = f"{fault.filename}:{fault.lineno}: ", f"SyntaxError: {fault.msg}"
    elif isinstance(fault, SystemExit):
        cause = f"it exited with {fault.code!r}"
    elif isinstance(fault, ModuleNotFoundError) and fault.name:
        cause = f"it imports `{fault.name}`, which is not installed for {sys.executable}"
    return message(traceback.extract_tb(fault.__traceback__), cause, place)


def message(frames: List[Any], cause: str, place: str = "") -> str:
    import traceback

    shown = [frame for frame in frames if not frame.filename.startswith(("<salar>", "<frozen", "<string>"))]
    places = [f"{frame.filename}:{frame.lineno}: " for frame in shown if frame.filename.startswith("salt://")]
    trace = ["\nTraceback (most recent call last):\n", *traceback.format_list(shown)] if shown else []
    return "".join([place or "".join(places[-1:]), cause, *trace]).rstrip()
