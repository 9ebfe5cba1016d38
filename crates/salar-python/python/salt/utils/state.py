from typing import Any, Mapping


def gen_tag(low: Mapping[str, Any]) -> str:
    """Return the key that a state has among the results of a run."""
    return "_|-".join(str(low[part]) for part in ("state", "__id__", "name", "fun"))
