"""What the machine's own state tells about a worker's end."""

import contextlib
import re
import shutil
import sys
from pathlib import Path

from grader.sandbox.limits import MB

FULL_DISK = 4 * MB  # with less room than this, a write may just have failed


def free_space(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def is_running(pid: int) -> bool:
    """Whether it still has memory. A process that is ending gives that up before it closes its files."""
    import psutil

    try:
        return bool(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return False


def has_contended_threads(pid: int) -> bool:
    """Whether several of its threads have worked, and have waited for a core for half as long as that.

    BLAS threads spin while one of them waits, so their CPU time then says little about the code.
    """
    worked, waited = [], 0
    for thread in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        with contextlib.suppress(OSError):
            on_a_core, in_the_queue, _ = map(int, thread.read_text().split())
            worked.append(on_a_core)
            waited += in_the_queue
    busy = [each for each in worked if each > max(worked) / 10]
    return len(busy) > 1 and waited > sum(worked) / 2


def memory_kills() -> int:
    """How many processes the kernel has killed for want of memory, where it says."""
    statistics = Path("/proc/vmstat")
    if sys.platform != "linux" or not statistics.exists():
        return 0
    found = re.search(rb"^oom_kill (\d+)", statistics.read_bytes(), re.MULTILINE)
    return int(found[1]) if found else 0
