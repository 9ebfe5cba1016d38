"""The conversation with salar. Either side may ask while it waits for an answer."""

import os
import threading
from typing import Any, Callable, Dict, List

from salt.exceptions import CommandExecutionError

from . import codec, faults

# The socket comes as standard input, where custom code and its commands must not find it.
_socket = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
_incoming, _outgoing = os.fdopen(_socket, "rb"), os.fdopen(os.dup(_socket), "wb")
_turn = threading.RLock()
_pid = os.getpid()

handlers: Dict[str, Callable[..., object]] = {}


def send(body: bytearray) -> None:
    # A child of `os.fork` that returns must not answer for its parent.
    if os.getpid() != _pid:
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
        try:
            reply = codec.encode(["answer", handlers[message[0]](**message[1])])
        except BaseException as fault:  # noqa: BLE001
            reply = codec.encode(["failure", faults.describe(fault)])
        send(reply)


def ask(verb: str, **fields: object) -> Any:
    with _turn:
        send(codec.encode([verb, fields]))
        kind, value = listen()
    if kind == "failure":
        raise CommandExecutionError(value)
    return value
