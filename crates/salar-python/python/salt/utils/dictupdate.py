from typing import Any, Mapping, MutableMapping

from _salar.dunders import in_salar


def update(
    dest: MutableMapping[Any, Any], upd: Mapping[Any, Any], recursive_update: bool = True, merge_lists: bool = False
) -> MutableMapping[Any, Any]:
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, MutableMapping) and isinstance(new, Mapping):
            update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            dest[key] = old + [item for item in new if item not in old]
        else:
            dest[key] = new
    return dest


def merge(obj_a: Any, obj_b: Any, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False) -> Any:
    return in_salar("function", "slsutil.merge", built_in=True)(obj_a, obj_b, strategy, renderer, merge_lists)


def set_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    *steps, last = keys.split(delimiter)
    node = in_dict
    for step in steps:
        if not isinstance(node.get(step), dict):
            node[step] = {}
        node = node[step]
    node[last] = value
    return in_dict
