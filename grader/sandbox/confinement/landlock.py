"""Linux's Landlock: a process gives up every path but the listed ones, for good."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from functools import cache, partial

from grader.sandbox.confinement import libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH, _RULE = 1, struct.Struct("=Qi")

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_REMOVE_FILE, _MAKE_CHAR, _MAKE_FILE, _MAKE_BLOCK = 1 << 5, 1 << 6, 1 << 8, 1 << 11
_REFER, _TRUNCATE = 1 << 13, 1 << 14
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE

LIST = _READ_DIR
READ = _EXECUTE | _READ_FILE | _READ_DIR
WRITE = ((1 << 15) - 1) & ~(_MAKE_CHAR | _MAKE_BLOCK)
USE_UNLISTED = _READ_FILE | _WRITE_FILE | _MAKE_FILE | _REMOVE_FILE | _TRUNCATE


@cache
def version() -> int:
    """The kernel's Landlock version, or 0 without one."""
    if sys.platform != "linux":
        return 0
    try:
        return libc.call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def restrict(rules: Iterable[tuple[str, int]]) -> None:
    """Keep only the given rights beneath the given paths. Paths that do not exist are passed over."""
    handled = _REFER - 1 | (_REFER if version() >= 2 else 0) | (_TRUNCATE if version() >= 3 else 0)
    tcp = 3 if version() >= 4 else 0
    signals_and_abstract_sockets = 3 if version() >= 6 else 0
    attributes = struct.pack("QQQ", handled, tcp, signals_and_abstract_sockets)
    ruleset = libc.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    call, no_flags = libc.library().syscall, ctypes.c_long(0)
    add_rule = partial(call, *map(ctypes.c_long, (_ADD_RULE, ruleset, _PATH_BENEATH)))
    for path, rights in rules:
        try:
            target = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError, NotADirectoryError):
            continue
        # There are hundreds of rules, so this goes straight to the call. A file refuses a folder's rights.
        for applicable in (rights & handled, rights & handled & _FILE_RIGHTS):
            if not applicable or add_rule(_RULE.pack(applicable, target), no_flags) == 0:
                break
        else:
            raise OSError(f"Landlock refuses a rule for {path}")
        os.close(target)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
