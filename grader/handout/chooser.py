"""Puts this homework's self-check before the others, when Python runs in this homework's folder.

A copy of this file is the `__init__.py` of each installed self-check, and Python runs it at every start.
It decides only when `grader` or `tfstyle` is imported, because a notebook may change its folder first.
"""

import os
import sys

# `grader` has these names too, but cannot be imported before the choice is made.
_PREFIX, _WHEEL_FOLDER = "ml_grader_selfcheck", "selfcheck"


class _Chooser:
    def find_spec(self, name: str, *_: object) -> None:
        """Reorder the import path, and leave the finding to Python."""
        if name not in ("grader", "tfstyle"):
            return
        homes = [entry for entry in sys.path if os.path.basename(entry).startswith(_PREFIX)]
        own = [home for home in homes if os.path.basename(home) == __name__]
        # A home at the very front was put there on purpose, as it is in a worker.
        if own and homes[0] != sys.path[0] and __name__ in _self_checks_at_hand():
            place = sys.path.index(homes[0])
            sys.path.remove(own[0])
            sys.path.insert(place, own[0])


def _self_checks_at_hand() -> list[str]:
    """Return the self-checks in the folder that the command names, the current one, or a named file's."""
    for folder in (*sys.argv[1:], os.curdir, *map(os.path.dirname, sys.argv)):
        try:
            wheels = os.listdir(os.path.join(folder, _WHEEL_FOLDER)) if folder else []
        except (OSError, ValueError):
            continue
        if names := [wheel.partition("-")[0] for wheel in wheels if wheel.startswith(_PREFIX)]:
            return names
    return []


sys.meta_path.insert(0, _Chooser())
