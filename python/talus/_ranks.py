"""Training under mpirun."""

import atexit
import functools
import sys

from . import _native


def _leave(ranks: _native.Handle) -> None:
    """After an uncaught exception MPI is left running, so that mpirun ends the ranks that wait for this one."""
    if not hasattr(sys, "last_value"):
        _native.ranks_leave(ranks)


@functools.cache
def join() -> tuple[_native.Handle, int, int]:
    joined = _native.ranks_join()
    atexit.register(_leave, joined[0])
    return joined


def rank() -> tuple[int, int]:
    """This process's place among those that mpirun started, and their number; (0, 1) without mpirun."""
    return join()[1:]
