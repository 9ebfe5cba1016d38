"""Values as bytes, in the format of `salar_data::codec`."""

import struct
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any, Tuple

NONE, FALSE, TRUE, INT, FLOAT, STR, BYTES, LIST, TUPLE, MAP, ORDERED_MAP = range(11)
HEAD = struct.Struct(">BI")
NUMBER = struct.Struct(">d")


def encode(value: object) -> bytearray:
    out = bytearray()
    write(value, out)
    return out


def is_opaque(value: object) -> bool:
    """Tells whether salar gets only the text of a value."""
    return not (value is None or isinstance(value, (int, float, Iterable)))


def write(value: object, out: bytearray) -> None:
    if isinstance(value, str):
        text = value.encode("utf-8", "replace")
        out += HEAD.pack(STR, len(text)) + text
    elif value is None or isinstance(value, bool):
        out.append({None: NONE, False: FALSE, True: TRUE}[value])
    elif isinstance(value, int):
        out += bytes([INT]) + value.to_bytes(16, "big", signed=True)
    elif isinstance(value, float):
        out += bytes([FLOAT]) + NUMBER.pack(value)
    elif isinstance(value, (bytes, bytearray)):
        out += HEAD.pack(BYTES, len(value)) + value
    elif isinstance(value, Mapping):
        pairs = list(value.items())
        out += HEAD.pack(ORDERED_MAP if isinstance(value, OrderedDict) else MAP, len(pairs))
        for key, member in pairs:
            write(key, out)
            write(member, out)
    # A network can be iterated too, but what is meant is its text.
    elif isinstance(value, Iterable) and type(value).__module__ != "ipaddress":
        items = list(value)
        out += HEAD.pack(TUPLE if isinstance(value, tuple) else LIST, len(items))
        for item in items:
            write(item, out)
    else:
        write(str(value), out)


def read(data: bytes, at: int = 0) -> Tuple[Any, int]:
    """A value, and where the next one starts."""
    tag = data[at]
    if tag <= TRUE:
        return (None, False, True)[tag], at + 1
    if tag == INT:
        return int.from_bytes(data[at + 1 : at + 17], "big", signed=True), at + 17
    if tag == FLOAT:
        return NUMBER.unpack_from(data, at + 1)[0], at + 9
    length, at = HEAD.unpack_from(data, at)[1], at + HEAD.size
    if tag <= BYTES:
        raw = data[at : at + length]
        return raw.decode() if tag == STR else raw, at + length
    items = []
    for _ in range(length if tag < MAP else 2 * length):
        item, at = read(data, at)
        items.append(item)
    if tag < MAP:
        return items if tag == LIST else tuple(items), at
    return dict(zip(items[::2], items[1::2])), at
