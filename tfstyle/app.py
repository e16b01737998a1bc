"""`tf.app`: running `main` with the command line's flags."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

from tfstyle import flags
from tfstyle.core.coverage import module_getattr

__getattr__ = module_getattr(__name__)


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> NoReturn:
    """Call `main` with the arguments that are not flags, and exit with its result."""
    sys.exit((main or sys.modules["__main__"].main)(flags.FLAGS(argv or sys.argv)))
