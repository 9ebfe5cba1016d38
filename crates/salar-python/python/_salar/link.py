"""The conversation with salar. Either side may ask while it waits for an answer."""

import os
import select
import threading
from typing import Any, Callable, Dict, List, Set

from . import codec, faults

# The socket comes as standard input, where custom code and its commands must not find it.
_socket = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
_incoming, _outgoing = os.fdopen(_socket, "rb"), os.fdopen(os.dup(_socket), "wb")
# For each request of salar's that is open, whether a thread may ask now. Only the innermost counts.
_free: List[bool] = []
_turns = threading.Condition()
# The threads that wait for their turn to ask.
queued: Set[int] = set()
_pid = os.getpid()

handlers: Dict[str, Callable[..., object]] = {}


def is_forked() -> bool:
    return os.getpid() != _pid


def await_end() -> None:
    """Returns once salar has gone."""
    watcher = select.poll()
    watcher.register(_socket, select.POLLHUP)
    watcher.poll()


def send(body: bytearray) -> None:
    # A child of `os.fork` that returns must not answer for its parent.
    if is_forked():
        os._exit(1)
    _outgoing.write(len(body).to_bytes(4, "big") + body)
    _outgoing.flush()


def listen() -> List[Any]:
    """Does what salar asks for until something else comes, and gives that."""
    while True:
        length = int.from_bytes(_incoming.read(4), "big")
        if not length:
            os._exit(0)
        message: List[Any] = codec.read(_incoming.read(length))[0]
        if message[0] not in handlers:
            return message
        with _turns:
            level = len(_free)
            _free.append(True)
            _turns.notify_all()
        try:
            reply = codec.encode(["answer", handlers[message[0]](**message[1])])
        except BaseException as fault:  # noqa: BLE001
            reply = codec.encode(["failure", faults.describe(fault)])
        with _turns:
            while not (_free[level] or is_forked()):
                _turns.wait()
            _free.pop()
        send(reply)


def failure(message: str) -> Exception:
    # An installed Salt takes long to import, and many jobs never need it.
    from salt.exceptions import CommandExecutionError

    return CommandExecutionError(message)


def ask(verb: str, **fields: object) -> Any:
    if is_forked():
        raise failure("a forked process cannot call salar")
    body = codec.encode([verb, fields])
    with _turns:
        queued.add(threading.get_ident())
        try:
            _turns.wait_for(lambda: _free and _free[-1])
        finally:
            queued.discard(threading.get_ident())
        _free[-1] = False
    try:
        send(body)
        kind, value = listen()
    finally:
        with _turns:
            _free[-1] = True
            _turns.notify_all()
    if kind == "failure":
        raise failure(value)
    return value
