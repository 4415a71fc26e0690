"""Work that goes on after the module that began it has answered."""

import os
from collections.abc import Callable


def detach(work: Callable[[], object]) -> None:
    """`work` must end by itself. Open its sockets first, so that they are ready when this returns."""
    if os.fork() == 0:
        try:
            os.setsid()
            os.chdir("/")
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            work()
        finally:
            os._exit(0)
