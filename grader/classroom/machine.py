"""How much this machine has room for."""

import contextlib
import os
import sys
from pathlib import Path

from grader.sandbox.limits import Limits

_CGROUP = Path("/sys/fs/cgroup")


def cores() -> list[int]:
    """The numbers of the cores that this process may use, and no more than its container's share."""
    usable = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else list(range(os.cpu_count() or 1))
    with contextlib.suppress(OSError, ValueError):  # without a limit, the file says "max"
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        return usable[: max(quota // period, 1)]
    return usable


def memory() -> int:
    import psutil

    total: int = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):
        return min(total, int((_CGROUP / "memory.max").read_text()))
    return total


def room_for(limits: Limits) -> int:
    """How many runs can each have all the threads and memory that they are allowed."""
    return max(min(len(cores()) // limits.threads, memory() // limits.memory), 1)
