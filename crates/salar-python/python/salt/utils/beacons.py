from typing import Any, Dict, List, Sequence

Options = List[Dict[str, Any]]


def list_to_dict(config: Options) -> Dict[str, Any]:
    return {key: value for entry in config for key, value in entry.items()}


def remove_hidden_options(config: Options, whitelist: Sequence[str]) -> Options:
    return [entry for entry in config if all(key in whitelist or not key.startswith("_") for key in entry)]
