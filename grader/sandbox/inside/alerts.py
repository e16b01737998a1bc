"""Notices what student code reaches for. Confinement does the denying; this only lets us say so."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

from grader.sandbox.confinement import policy
from grader.sandbox.inside.libraries import Guard


def install(
    folder: str,
    own: Sequence[str],
    private: Sequence[str],
    large_files: Sequence[str],
    guard: Guard,
    notify: Callable[[str, str], None],
    write_stack: Callable[[], None],
) -> None:
    """`own` are the folders that the code is meant to use, `private` those that it has no business in.

    Reading one of the `large_files`, which were handed in, is noted unless the code has written it anew.
    """
    brought = {os.path.join(folder, os.path.normpath(name)): name for name in large_files}
    own_prefixes, private_prefixes = tuple(path + os.sep for path in own), tuple(private)
    libraries = [entry + os.sep for entry in sys.path if entry.endswith("-packages")]
    tfstyle = f"{policy.TFSTYLE}{os.sep}"
    library_code = (*libraries, tfstyle)
    always_readable = (*library_code, *(entry + os.sep for entry in sys.path))
    among_libraries = tuple(path for path in private if path.startswith(tuple(libraries)))
    our_code = os.path.dirname(__file__)
    grader_code = os.path.dirname(os.path.dirname(our_code)) + os.sep

    def by_student() -> bool:
        """Whether the nearest caller outside the standard library is the submission."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            file = frame.f_code.co_filename
            if file.startswith((folder, *library_code)) and not file.startswith(our_code):
                return file.startswith(folder)
            frame = frame.f_back
        return False

    def on_open(name: str, flags: int) -> None:
        path = os.path.abspath(name)
        if (handed_in := brought.pop(path, None)) and not flags & os.O_TRUNC:
            notify("large file", handed_in)
        if (path + os.sep).startswith(own_prefixes) or path == os.devnull:
            return
        writes = flags & (os.O_WRONLY | os.O_RDWR)
        is_private = (path + os.sep).startswith(private_prefixes) and not path.startswith(always_readable)
        if is_private or path.startswith((grader_code, *among_libraries)):
            is_machinery = "__pycache__" in path or path.startswith(our_code)
            if not is_machinery and (writes or not _is_loaded(path)):
                notify("alert", f"tried to {'write' if writes else 'read'} {path}")
        elif writes and not path.startswith("/dev/") and by_student():
            notify("alert", f"tried to write {path}")
        elif path.endswith((".py", ".pyc")) and not (path.startswith(tfstyle) and guard.permits("tfstyle")):
            for prefix in libraries:
                library = path.removeprefix(prefix).partition(os.sep)[0].removesuffix(".py")
                if path.startswith(prefix) and library != "__pycache__":
                    if not guard.permits(library) and by_student():
                        guard.refuse(library)
                    break

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | bytes):
            on_open(os.fsdecode(arguments[0]), arguments[2])
        elif event == "socket.__new__" and arguments[1] in (2, 10) and by_student():  # IPv4, IPv6
            notify("alert", "tried to use the network")
        elif event in ("os.kill", "os.killpg") and arguments[1] == getattr(signal, "SIGKILL", None):
            write_stack()

    sys.addaudithook(hook)


def _is_loaded(path: str) -> bool:
    """Whether it is one of the grader's modules here. They hold no secret, and tracebacks read them."""
    ours = (module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "grader")
    return any(getattr(module, "__file__", None) == path for module in ours)
