import shlex
from typing import Any, Dict, List


def clean_kwargs(**kwargs: Any) -> Dict[str, Any]:
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def split_input(val: Any) -> List[Any]:
    return val if isinstance(val, list) else [part.strip() for part in str(val).split(",")]
