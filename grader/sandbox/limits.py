"""What a worker may use."""

from dataclasses import dataclass

MB = 1 << 20
GB = 1 << 30


@dataclass(frozen=True)
class Limits:
    """`seconds` is for one request, and for each thread: see `Watchdog` for how it is counted."""

    seconds: float = 3.0
    threads: int = 1
    memory: int = 2 * GB
    disk: int = 256 * MB
    processes: int = 64
    answer: int = 8 * MB  # the arrays of one reply


CALL_LIMITS = Limits()
TRAINING_LIMITS = Limits(seconds=3600.0, threads=2, memory=8 * GB, disk=2 * GB, answer=96 * MB)
