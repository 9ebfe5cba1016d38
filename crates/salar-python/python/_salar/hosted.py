"""The surroundings of beacons, engines, returners, runners and tops."""

import functools
import importlib
import os
import re
import sys
import threading
from types import ModuleType
from typing import Any, Dict, Optional

from . import bus, clients, link

WARNING = 30
USES_CLIENTS = re.compile(r"salt\b.*\b(event|client|runner)")
# Salt's own classes would look for the sockets of Salt's daemons.
REPLACED: Dict[str, Dict[str, Any]] = {
    "salt.utils.event": {
        "MasterEvent": functools.partial(bus.Bus, "master"),
        "MinionEvent": functools.partial(bus.Bus, "minion"),
        "SaltEvent": bus.Bus,
        "get_event": bus.Bus,
        "get_master_event": functools.partial(bus.Bus, "master"),
    },
    "salt.client": {
        "Caller": clients.Caller,
        "LocalClient": clients.LocalClient,
        "get_local_client": clients.LocalClient,
    },
    "salt.runner": {"RunnerClient": clients.RunnerClient},
}


def prepare(module: ModuleType, folder: str, text: Optional[str]) -> None:
    """`text` is the module's, unless it is installed."""
    outlive_nothing()
    vars(module)["__runners__"] = clients.runners
    if folder == "_runners":
        job = link.ask("host", want="job")
        vars(module).update(
            __salt__=clients.runners,
            __jid__=job["jid"],
            __user__=job["user"],
            __jid_event__=bus.Prefixed(f"salt/run/{job['jid']}"),
        )
    # An installed Salt takes long to import.
    if folder in ("_engines", "_runners") if text is None else USES_CLIENTS.search(text):
        replace_clients()


@functools.lru_cache(maxsize=None)
def replace_clients() -> None:
    for name, members in REPLACED.items():
        try:
            module = importlib.import_module(name)
        except ImportError:
            module = sys.modules[name] = ModuleType(name)
            parent, _, own = name.rpartition(".")
            setattr(importlib.import_module(parent), own, module)
            vars(module).update({"tagify": bus.tagify} if own == "event" else {})
        vars(module).update(members)


@functools.lru_cache(maxsize=None)
def outlive_nothing() -> None:
    """Ends the process with its daemon, and keeps what lasting code prints from piling up."""
    threading.Thread(target=end_with_salar, daemon=True).start()
    if bus.is_lasting():
        reading, writing = os.pipe()
        for descriptor in (1, 2):
            os.dup2(writing, descriptor)
        threading.Thread(target=log_output, args=(reading,), daemon=True).start()


def end_with_salar() -> None:
    link.await_end()
    os._exit(0)


def log_output(descriptor: int) -> None:
    with open(descriptor, encoding="utf-8", errors="replace") as output:
        for line in iter(lambda: output.readline(4096), ""):
            link.ask("log", level=WARNING, text=f"Python printed: {line.rstrip()}")
