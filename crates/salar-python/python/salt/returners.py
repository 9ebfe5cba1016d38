"""What a returner reads its settings with."""

from typing import Any, Dict, Optional

from _salar import dunders


def get_returner_options(
    virtualname: str,
    ret: Optional[Dict[str, Any]] = None,
    attrs: Optional[Dict[str, str]] = None,
    defaults: Optional[Dict[str, Any]] = None,
    profile_attr: Optional[str] = None,
    profile_attrs: Optional[Dict[str, str]] = None,
    **_: object,
) -> Dict[str, Any]:
    option, ret = dunders.functions["config.option"], ret or {}
    sections = [f"{ret['ret_config']}.{virtualname}", virtualname] if ret.get("ret_config") else [virtualname]

    def settings(name: str) -> Any:
        for section in sections:
            yield (option(section) or {}).get(name)
            yield option(f"{section}.{name}")

    options = {}
    for key, name in (attrs or {}).items():
        value = next((each for each in settings(name) if each not in (None, "")), (defaults or {}).get(key))
        if value is not None or key in (defaults or {}):
            options[key] = value
    profile = profile_attr and options.get(profile_attr) and option(options[profile_attr])
    if profile:
        options.update({key: profile.get(f"{virtualname}.{name}") for key, name in (profile_attrs or {}).items()})
    return {**options, **ret.get("ret_kwargs", {})}
