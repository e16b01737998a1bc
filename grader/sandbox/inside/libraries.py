"""Which libraries student code may compute with.

Importing a forbidden library is harmless, and real files do it without using it. So the import gives
something that is `Withheld`. Other ways in are stopped by `alerts`.
"""

import builtins
import os
import sys
from collections.abc import Callable, Container, Sequence
from functools import cache, partial
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

from grader.sandbox.confinement import policy
from grader.sandbox.inside.optional_imports import is_optional
from grader.sandbox.inside.withheld import Withheld

# Treated alike whether this machine has them or not, so that what is installed changes no grade.
_NUMERICAL = (
    "autograd", "jax", "keras", "numba", "scipy", "skimage", "sklearn",
    "tensorflow", "tfstyle", "theano", "torch", "torchvision",
)  # fmt: skip
_COMPUTING = (*_NUMERICAL, "cv2", "pandas", "seaborn")
# The instructor's grader needs these itself, so every machine that grades has them.
_NEVER_COMPUTING = (
    "IPython", "joblib", "matplotlib", "matplotlib_inline", "mpl_toolkits", "psutil", "pylab", "rich", "six",
    "threadpoolctl", "tqdm", "typing_extensions", "yaml",
)  # fmt: skip
PRIVATE = ("grader", "reference")


class Forbidden(BaseException):
    """Not an Exception, so that the code's own handlers let it through."""


def _out_of_reach(allowed: Sequence[str]) -> set[str]:
    if not {"sklearn", "skimage", "scipy"}.isdisjoint(allowed):
        return set()  # these look for the others, and fail on one that is there but unreadable
    return set(_COMPUTING) - set(allowed)


@cache
def installed_but_forbidden(allowed: tuple[str, ...], engine: str) -> frozenset[Path]:
    """Folders to make unreadable, so that a child process cannot import them either."""
    names = _out_of_reach(allowed) if engine != "tensorflow" else set()
    folders = {folder / name for folder in policy.library_folders() for name in names}
    return frozenset(filter(Path.is_dir, folders)) | ({policy.TFSTYLE} if "tfstyle" in names else set())


class Guard:
    def __init__(
        self,
        folder: str,
        allowed: Sequence[str],
        notebooks: Container[str],
        notify: Callable[[str, str], None],
    ) -> None:
        # In a graded function a numerical library may not even be called: it could work in place.
        self.in_graded_function = False
        self._folder, self._notebooks, self._notify = folder + os.sep, notebooks, notify
        self._allowed = {*allowed, *_NEVER_COMPUTING, *sys.stdlib_module_names, "__main__"}
        self._library_path = list(sys.path)
        # The fork server may have loaded them for another assignment, and `alerts` sees only new imports.
        loaded = _out_of_reach(allowed) & sys.modules.keys() if "keras" not in sys.modules else set()
        names = [name for name in sys.modules if name.partition(".")[0] in loaded] if loaded else []
        self._put_away = [sys.modules.pop(name) for name in names]
        self._import = builtins.__import__
        builtins.__import__ = self._guarded_import

    def permits(self, library: str) -> bool:
        return library in self._allowed or library.startswith("_sysconfigdata")

    def refuse(self, library: str) -> NoReturn:
        self._notify("library", library)
        raise Forbidden(library)

    def _guarded_import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        library = name.partition(".")[0]
        caller = sys._getframe(1)
        suspect = (
            level == 0 and not self.permits(library) and caller.f_code.co_filename.startswith(self._folder)
        )
        if not suspect or self.is_handed_in(library):
            return self._import(name, globals, locals, fromlist, level)
        absent = ModuleNotFoundError(f"No module named {library!r}", name=library)
        if library in PRIVATE and not _is_self_check(name, fromlist):
            self._notify("alert", f"tried to import {name}")
            raise absent
        is_forbidden = library in _COMPUTING or PathFinder.find_spec(library, self._library_path) is not None
        needs_every_name = "*" in (fromlist or ()) and not is_forbidden
        if needs_every_name or is_optional(caller.f_code.co_filename, caller.f_lineno):
            raise absent
        on_use = partial(self.refuse, library) if is_forbidden else partial(_raise, absent)
        return Withheld(library, partial(self._on_call, library), on_use)

    def _on_call(self, library: str) -> None:
        if self.in_graded_function and library in _NUMERICAL:
            self.refuse(library)
        self._notify("withheld", library)

    def is_handed_in(self, name: str) -> bool:
        if name in self._notebooks:
            return True
        own = [entry for entry in sys.path if (os.path.abspath(entry) + os.sep).startswith(self._folder)]
        return PathFinder.find_spec(name, own) is not None


def _is_self_check(name: str, fromlist: Sequence[str] | None) -> bool:
    return name == "grader.selfcheck" or (name == "grader" and "selfcheck" in (fromlist or ()))


def _raise(error: Exception) -> NoReturn:
    raise error
