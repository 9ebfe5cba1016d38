from typing import Any, Container, Dict, Mapping, Optional


def _unmatched(own: Mapping[Any, Any], other: Mapping[Any, Any], ignore: Container[Any]) -> Dict[Any, Any]:
    kept = {}
    for key, value in own.items():
        if key in ignore or (key in other and other[key] == value):
            continue
        both_maps = isinstance(value, Mapping) and isinstance(other.get(key), Mapping)
        kept[key] = _unmatched(value, other[key], ignore) if both_maps else value
    return kept


def deep_diff(
    old: Optional[Mapping[Any, Any]], new: Optional[Mapping[Any, Any]], ignore: Optional[Container[Any]] = None
) -> Dict[str, Any]:
    old, new, ignore = old or {}, new or {}, ignore or ()
    sides = {"old": _unmatched(old, new, ignore), "new": _unmatched(new, old, ignore)}
    return {side: part for side, part in sides.items() if part}
