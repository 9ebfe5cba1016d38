from typing import Any, Callable, Dict, Mapping, Optional

from _salar.dunders import in_salar


def matchers(opts: Mapping[str, Any], **_: object) -> Dict[str, Callable[..., bool]]:
    """They see this job's grains and pillar, and the id in `opts`."""

    def matcher(kind: str) -> Callable[..., bool]:
        def match(tgt: object, minion_id: Optional[str] = None, **_: object) -> bool:
            return bool(in_salar("function", f"match.{kind}")(tgt, minion_id=minion_id or opts.get("id")))

        return match

    return {f"{kind}_match.match": matcher(kind) for kind in ("compound", "glob", "list", "pcre")}
