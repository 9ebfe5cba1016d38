"""What a resource type reads its settings with."""

from typing import Any, Dict

from _salar import link


def pillar_resources_tree(_opts: object) -> Dict[str, Any]:
    """Returns what the managing minion declares, by type."""
    declared: Dict[str, Any] = link.ask("resources")
    return declared
