"""Gives `import tensorflow` and `import tfstyle` the same library, whichever was chosen."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from functools import reduce
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.sandbox.confinement import policy


class _Finder:
    """Finds tfstyle under both names. In a checkout it lies in a folder that workers may not list."""

    aliases: tuple[str, ...] = ()

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name.partition(".")[0] in self.aliases:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name == "tfstyle":
            return importlib.util.spec_from_file_location(name, policy.TFSTYLE / "__init__.py")
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = reduce(getattr, name.split(".")[1:], importlib.import_module("tfstyle"))


_finder = _Finder()
sys.meta_path.insert(0, _finder)


def install(engine: str, allowed: Sequence[str]) -> list[str]:
    """Returns the allowed libraries, with the other name for the engine among them."""
    if "tfstyle" not in allowed:
        return list(allowed)
    if engine == "tfstyle":
        _finder.aliases = ("tensorflow",)
    return [*allowed, "tensorflow"]
