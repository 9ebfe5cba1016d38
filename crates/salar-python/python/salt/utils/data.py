from typing import Any, Dict, Iterable, List, Mapping, Optional

from _salar import link


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    found = link.ask("traverse", data=data, key=key, delimiter=delimiter)
    return found[0] if found else default


def traverse_dict(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter):
        if not isinstance(data, Mapping) or step not in data:
            return default
        data = data[step]
    return data


def compare_dicts(old: Optional[Mapping[Any, Any]] = None, new: Optional[Mapping[Any, Any]] = None) -> Dict[Any, Any]:
    old, new = old or {}, new or {}
    differing = [key for key in {**new, **old} if key not in old or key not in new or old[key] != new[key]]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def compare_lists(old: List[Any], new: List[Any]) -> Dict[str, List[Any]]:
    sides = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in sides.items() if items}


def decode(data: Any, encoding: Optional[str] = None, errors: str = "strict", **_: object) -> Any:
    if isinstance(data, Mapping):
        return {decode(key, encoding, errors): decode(value, encoding, errors) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [decode(item, encoding, errors) for item in data]
    return data.decode(encoding or "utf-8", errors) if isinstance(data, bytes) else data


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_list(value: object) -> bool:
    return isinstance(value, list)


def is_dictlist(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(data: List[Any]) -> Dict[Any, Any]:
    maps = (item if isinstance(item, dict) else {item: None} for item in data)
    return {key: value for each in maps for key, value in each.items()}


def is_iter(thing: object, ignore: Any = (str,)) -> bool:
    return isinstance(thing, Iterable) and not (ignore and isinstance(thing, ignore))


def exactly_n(iterable: Iterable[Any], amount: int = 1) -> bool:
    return sum(map(bool, iterable)) == amount


def exactly_one(iterable: Iterable[Any]) -> bool:
    return exactly_n(iterable)


def filter_falsey(data: Any, recurse_depth: Optional[int] = None, ignore_types: Any = ()) -> Any:
    def inner(value: Any) -> Any:
        return filter_falsey(value, recurse_depth - 1, ignore_types) if recurse_depth else value

    def stays(value: object) -> bool:
        return bool(value) or type(value) in ignore_types

    make: Any = type(data)
    if isinstance(data, dict):
        pairs = ((key, inner(value)) for key, value in data.items())
        return make((key, value) for key, value in pairs if stays(value))
    return make(filter(stays, map(inner, data))) if is_iter(data) else data
