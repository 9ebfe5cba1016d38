"""Exceptions as messages."""

import sys


def describe(fault: BaseException) -> str:
    """The place in the tree and the cause, and then a traceback without salar's own frames."""
    import traceback

    frames = traceback.extract_tb(fault.__traceback__)
    shown = [frame for frame in frames if not frame.filename.startswith(("<salar>", "<frozen", "<string>"))]
    places = [f"{frame.filename}:{frame.lineno}: " for frame in shown if frame.filename.startswith("salt://")]
    cause = f"{type(fault).__name__}: {fault}"
    if isinstance(fault, SyntaxError):
        places.append(f"{fault.filename}:{fault.lineno}: ")
        cause = f"SyntaxError: {fault.msg}"
    elif isinstance(fault, SystemExit):
        cause = f"it exited with {fault.code!r}"
    elif isinstance(fault, ModuleNotFoundError) and fault.name:
        cause = f"it imports `{fault.name}`, which is not installed for {sys.executable}"
    trace = ["\nTraceback (most recent call last):\n", *traceback.format_list(shown)] if shown else []
    return "".join([*places[-1:], cause, *trace]).rstrip()
