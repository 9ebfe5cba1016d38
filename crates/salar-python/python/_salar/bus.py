"""The event bus, as `salt.utils.event` offers it."""

import collections
import fnmatch
import functools
import re
import time
import weakref
from typing import Any, Callable, Deque, Dict, Iterator, List, Optional, Tuple

from . import dunders, link

Event = Dict[str, Any]

MATCHERS: Dict[str, Callable[[str, str], object]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "find": lambda tag, wanted: wanted in tag,
    "fnmatch": fnmatch.fnmatch,
    "regex": lambda tag, wanted: re.match(wanted, tag),
}
# The most events that wait for one reader.
BACKLOG = 100_000
# No other thread can call salar during a wait for events, so each wait is short.
LONGEST_WAIT = 0.25
PAUSE_FOR_OTHERS = 0.01

# All readers share the one subscription of the process.
readers: "weakref.WeakSet[Bus]" = weakref.WeakSet()


@functools.lru_cache(maxsize=None)
def is_lasting() -> bool:
    return bool(link.ask("host", want="is_lasting"))


def tagify(suffix: Any = "", prefix: str = "", base: str = "salt") -> str:
    parts = [base, prefix, *([suffix] if isinstance(suffix, str) else suffix)]
    return "/".join(str(part) for part in parts if part)


class Bus:
    def __init__(self, *_: object, listen: bool = True, **__: object) -> None:
        self.on_master = dunders.opts["__role"] == "master"
        self.waiting: Deque[Event] = collections.deque(maxlen=BACKLOG)
        self.subscribed: List[Tuple[str, str]] = []
        # An engine that only ever sends must not collect events for months.
        if listen and self.on_master and not is_lasting():
            self.connect_pub()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def destroy(self) -> None:
        readers.discard(self)

    def connect_pub(self, *_: object, **__: object) -> bool:
        if not self.on_master:
            raise link.failure("a salar minion has no event bus of its own to listen to")
        if self not in readers:
            link.ask("host", want="listen")
            readers.add(self)
        return True

    def subscribe(self, tag: str = "", match_type: Optional[str] = None) -> None:
        """Keeps the events with this tag while others are asked for."""
        self.connect_pub()
        self.subscribed.append((tag, match_type or "startswith"))

    def unsubscribe(self, tag: str = "", match_type: Optional[str] = None) -> None:
        self.subscribed = [each for each in self.subscribed if each != (tag, match_type or "startswith")]

    def get_event(
        self,
        wait: float = 5,
        tag: str = "",
        full: bool = False,
        match_type: Optional[str] = None,
        no_block: bool = False,
        **_: object,
    ) -> Any:
        """A `wait` of zero is for ever."""
        self.connect_pub()
        end = time.monotonic() + (0 if no_block else wait or float("inf"))
        kept: List[Event] = []
        try:
            while True:
                if not self.waiting:
                    left = min(LONGEST_WAIT, max(0.0, end - time.monotonic()))
                    if link.queued:
                        # A thread that asked again at once would always get the next turn too.
                        time.sleep(PAUSE_FOR_OTHERS)
                        left = 0
                    events = link.ask("host", want="events", wait=left)
                    for reader in list(readers):
                        reader.waiting.extend(events)
                while self.waiting:
                    event = self.waiting.popleft()
                    if MATCHERS[match_type or "startswith"](event["tag"], tag):
                        return event if full else event["data"]
                    if any(MATCHERS[how](event["tag"], wanted) for wanted, how in self.subscribed):
                        kept.append(event)
                if time.monotonic() >= end:
                    return None
        finally:
            self.waiting.extendleft(reversed(kept))

    def get_event_block(self) -> Any:
        return self.get_event(wait=0, full=True)

    def get_event_noblock(self) -> Any:
        return self.get_event(full=True, no_block=True)

    def iter_events(
        self, tag: str = "", full: bool = False, match_type: Optional[str] = None, **_: object
    ) -> Iterator[Any]:
        while True:
            yield self.get_event(wait=0, tag=tag, full=full, match_type=match_type)

    def fire_event(self, data: Event, tag: str, **_: object) -> bool:
        if self.on_master:
            return self.fire_master(data, tag)
        if tag != "fire_master":
            raise link.failure("a salar minion has no event bus of its own: use `event.send`")
        return all(self.fire_master(each["data"], each["tag"]) for each in data.get("events") or [data])

    def fire_master(self, data: Event, tag: str, **_: object) -> bool:
        return bool(link.ask("host", want="fire", tag=tag, data=data))


class Prefixed:
    """A runner's `__jid_event__`."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def fire_event(self, data: Event, tag: str) -> None:
        link.ask("host", want="fire", tag=f"{self.prefix}/{tag}", data=data)
