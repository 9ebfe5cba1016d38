"""salar's own reader and writer, so PyYAML is not needed."""

from typing import IO, Any, Optional

from _salar import link
from salt.exceptions import CommandExecutionError
from salt.utils.stringutils import to_str


class YAMLError(Exception):
    pass


def safe_load(stream: Any) -> Any:
    text = to_str(stream.read() if hasattr(stream, "read") else stream)
    try:
        return link.ask("load_yaml", text=text)
    except CommandExecutionError as fault:
        raise YAMLError(str(fault)) from None


def safe_dump(data: object, stream: Optional[IO[str]] = None, **options: object) -> Optional[str]:
    text: str = link.ask("dump_yaml", data=data, options=options)
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
