"""What talus raises and logs."""

import enum
import functools
import logging
from typing import Any


class Status(enum.IntEnum):
    """Why a call failed: the C API's talus_status."""

    BAD_INPUT = 1
    NO_DEVICE = 2
    OUT_OF_MEMORY = 3
    WRITE_FAILED = 4
    DIVERGED = 5
    DEVICE_FAILED = 6
    CANCELLED = 7
    INTERNAL = 8
    FETCH_FAILED = 9
    NOT_CONVERGED = 10
    SINGULAR = 11


class Error(Exception):
    """A failure, with its cause and remedy. One from `solve` has the best solution so far in `x`."""

    __module__ = "talus"

    def __init__(self, message: str, status: int = Status.BAD_INPUT) -> None:
        super().__init__(message)
        self.status = Status(status)
        self.x: Any = None


@functools.lru_cache(maxsize=32)
def notify(message: str) -> None:
    """Logs what the command line would write to stderr, unless it was logged lately, as it would be in a loop."""
    logging.getLogger("talus").warning("%s", message)
