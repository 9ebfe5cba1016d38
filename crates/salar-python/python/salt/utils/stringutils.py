from typing import Optional, Union

Text = Union[str, bytes, bytearray]


def to_bytes(s: Text, encoding: Optional[str] = None, errors: str = "strict") -> bytes:
    return s.encode(encoding or "utf-8", errors) if isinstance(s, str) else bytes(memoryview(s))


def to_str(s: Text, encoding: Optional[str] = None, errors: str = "strict") -> str:
    return s if isinstance(s, str) else str(s, encoding or "utf-8", errors)


to_unicode = to_str


def to_num(text: str) -> Union[int, float, str]:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def is_quoted(value: object) -> str:
    return value[0] if isinstance(value, str) and value[:1] in ("'", '"') and value[0] == value[-1] else ""


def dequote(value: str) -> str:
    return value[1:-1] if is_quoted(value) else value
