"""Which libraries student code may compute with.

Importing a forbidden library is harmless, and real files do it without using it. So the import gives
a stand-in, and only a call to that stops the check. Other ways in are stopped by `audit`.
"""

import builtins
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

from grader.sandbox.confinement import policy

# Treated alike whether this machine has them or not, so that what is installed changes no grade.
_COMPUTING = (
    "autograd", "cv2", "jax", "keras", "numba", "pandas", "scipy", "seaborn", "skimage", "sklearn",
    "tensorflow", "tfstyle", "theano", "torch", "torchvision",
)  # fmt: skip
_NEVER_COMPUTING = ("IPython", "google", "matplotlib", "mpl_toolkits", "pylab", "six", "tqdm")
_PRIVATE = ("grader", "reference")


class Forbidden(BaseException):
    """Not an Exception, so that the code's own handlers let it through."""


class _StandIn:
    __all__ = ()

    def __init__(self, refuse: Callable[[], NoReturn]) -> None:
        self.__refuse = refuse

    def __getattr__(self, name: str) -> "_StandIn":
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return self

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        self.__refuse()

    __mro_entries__ = __getitem__ = __call__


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
    def __init__(self, folder: str, allowed: Sequence[str], notify: Callable[[str, str], None]) -> None:
        self._folder, self._notify = folder + os.sep, notify
        self._allowed = {*allowed, *_NEVER_COMPUTING, *sys.stdlib_module_names, "__main__"}
        self._library_path = list(sys.path)
        # The fork server may have loaded them for another assignment, and `audit` sees only new imports.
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
        suspect = level == 0 and not self.permits(library)
        if suspect and sys._getframe(1).f_code.co_filename.startswith(self._folder):
            if library in _PRIVATE and not self._is_handed_in(library):
                self._notify("alert", f"tried to import {name}")
                raise ModuleNotFoundError(f"No module named {library!r}", name=library)
            if self._is_forbidden(library):
                return _StandIn(lambda: self.refuse(library))
        return self._import(name, globals, locals, fromlist, level)

    def _is_forbidden(self, library: str) -> bool:
        if self._is_handed_in(library):
            return False
        # A name that nobody has must fail as usual: `try: import cPickle` depends on it.
        return library in _COMPUTING or PathFinder.find_spec(library, self._library_path) is not None

    def _is_handed_in(self, name: str) -> bool:
        own = [entry for entry in sys.path if (os.path.abspath(entry) + os.sep).startswith(self._folder)]
        return PathFinder.find_spec(name, own) is not None
