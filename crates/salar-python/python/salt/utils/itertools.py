from typing import Iterator, Optional


def split(orig: str, sep: Optional[str] = None) -> Iterator[str]:
    """Like `str.split`, but a separator at the very end gives no empty part."""
    parts = orig.split(sep)
    return iter(parts[:-1] if parts and not parts[-1] else parts)
