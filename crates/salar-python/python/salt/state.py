from _salar import link

STATE_INTERNAL_KEYWORDS = frozenset(link.ask("keywords"))
