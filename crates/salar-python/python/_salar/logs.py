"""Sends Python's log to salar's."""

import functools
import sys
from typing import Any

from . import link

TRACE = 5


@functools.lru_cache(maxsize=None)
def connect() -> None:
    import logging

    class Handler(logging.Handler):
        def handle(self, record: logging.LogRecord) -> bool:
            if link.is_forked():
                sys.stderr.write(self.format(record) + "\n")
            else:
                link.ask("log", level=record.levelno, text=self.format(record))
            return True

    def trace(logger: logging.Logger, *args: Any, **kwargs: Any) -> None:
        logger.log(TRACE, *args, **kwargs)

    for name in ("trace", "garbage"):
        setattr(logging.Logger, name, trace)
    logging.root.addHandler(Handler())
    logging.root.setLevel(link.ask("log_level"))
