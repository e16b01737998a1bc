"""The students' command line. In their package, this file is `python -m grader`."""

import sys
from collections.abc import Sequence

from grader import cli

CHECK = ("selfcheck", "Check your work with the checks that will grade it.")
COMMANDS = {
    "pack": ("selfcheck_pack", "make the file to hand in"),
    "data": cli.COMMANDS["data"],
}


def run(arguments: Sequence[str] | None = None) -> int:
    return cli.main(arguments, COMMANDS, CHECK)


if __name__ == "__main__":
    sys.exit(run())
