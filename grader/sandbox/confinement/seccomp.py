"""A system-call filter for what Landlock leaves open."""

import ctypes
import errno
import os
import struct
from functools import cache

from grader.sandbox.confinement import libc

# Machine: (its audit architecture, its column in the tables below).
_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_REFUSED = {
    # The network
    "socket": (41, 198), "connect": (42, 203), "io_uring_setup": (425, 425),
    # Other processes, and what could be left behind for them
    "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271),
    "unshare": (272, 97), "add_key": (248, 217), "keyctl": (250, 219),
    "shmget": (29, 194), "msgget": (68, 186), "semget": (64, 190), "mq_open": (240, 180),
    # Changes to a file that need no right to open it
    "truncate": (76, 45), "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
    "setxattrat": (463, 463), "removexattrat": (466, 466),
}  # fmt: skip

# These would take space faster than the watchdog looks, or where it does not. Libraries do without.
_UNSUPPORTED = {"fallocate": (285, 47), "memfd_create": (319, 279)}

# These report success and do nothing, so that honest code (shutil.copy, a detached child) goes on.
_IGNORED = {
    # Nothing leaves the process group, so one signal ends the whole tree
    "setsid": (112, 157), "setpgid": (109, 154),
    # Landlock does not guard a file's mode, owner or times
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    # Nor another process's share of the machine
    "setpriority": (141, 140), "sched_setaffinity": (203, 122), "sched_setscheduler": (144, 119),
}  # fmt: skip
_PRLIMIT = (302, 261)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2


def supported() -> bool:
    return os.uname().machine in _MACHINES


@cache
def program() -> bytes:
    column = _MACHINES[os.uname().machine][1]
    tables = ((_REFUSED, errno.EPERM), (_UNSUPPORTED, errno.EOPNOTSUPP), (_IGNORED, 0))
    errors = {numbers[column]: code for calls, code in tables for numbers in calls.values()}
    return failing({number: code for number, code in errors.items() if number is not None})


def failing(errors: dict[int, int]) -> bytes:
    """A filter under which each of these calls does nothing and gives this error number."""
    architecture, column = _MACHINES[os.uname().machine]
    refuse = (_RETURN, 0, 0, _ERRNO | errno.EPERM)
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), refuse]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for number, code in errors.items():
        steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _ERRNO | code)]
    # A process may change its own resource limits (process 0), and no other's.
    steps += [(_IF_EQUAL, 0, 3, _PRLIMIT[column]), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_EQUAL, 1, 0, 0)]
    steps += [refuse, (_RETURN, 0, 0, _ALLOW)]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def install(steps: bytes) -> None:
    code = ctypes.create_string_buffer(steps)
    description = struct.pack("HP", len(steps) // 8, ctypes.addressof(code))
    libc.call("prctl", _PR_SET_SECCOMP, _MODE_FILTER, description, 0, 0)
