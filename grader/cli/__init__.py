"""Parse arguments, call, render. A command's module is imported only when it is the one that runs."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Mapping, Sequence

from grader.errors import GraderError, InputError

# Each command's module in this package, and what it does. Anything else is a path to grade.
COMMANDS = {
    "class": ("classroom", "grade a whole class, from the platform's download to the gradebook"),
    "mark": ("mark", "mark a graded class in a web browser, alone or with others"),
    "history": ("history", "trace a class's marks, settings and grades, or undo a change"),
    "similarity": ("similarity", "list the submissions of a class that are suspiciously alike"),
    "handout": ("handout", "write what students get: the template and their self-check"),
    "gradescope": ("gradescope", "build the autograder zip for Gradescope"),
    "data": ("data", "fetch or list the real data sets"),
    "new": ("new", "start an assignment of your own, from a small one that works"),
    "verify": ("verify", "check an assignment: its reference, its template and its mutants"),
    "list": ("listing", "list the assignments"),
}


def main(
    arguments: Sequence[str] | None = None,
    commands: Mapping[str, tuple[str, str]] = COMMANDS,
    default: tuple[str, str] = ("grade", "Grade one submission."),
) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # The grader's own arrays are tiny, and starting BLAS threads for them costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if arguments and arguments[0] in commands:
        name = arguments.pop(0)
        module, description = commands[name]
        parser = argparse.ArgumentParser(f"python -m grader {name}", description=description)
    else:
        others = "".join(f"\n  {name:<12}{description}" for name, (_, description) in commands.items())
        module, description = default
        parser = argparse.ArgumentParser(
            "python -m grader",
            description=description,
            epilog=f"other commands, each with its own --help:{others}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    command = importlib.import_module(f"{__name__}.{module}")
    command.add_arguments(parser)
    options = parser.parse_args(arguments)
    try:
        status: int = command.run(options)
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        return _refuse(str(error), 2)
    except (GraderError, OSError) as error:
        return _refuse(f"the grader could not do its work: {error}", 3)
    except Exception as error:  # Python's own status, 1, would say that points were lost
        if os.environ.get("GRADER_DEBUG"):
            raise
        return _refuse(f"a fault of the grader ({type(error).__name__}). Set GRADER_DEBUG=1 to see where.", 3)
    return status


def _refuse(reason: str, status: int) -> int:
    from grader.result import printable

    print(f"error: {printable(reason)}", file=sys.stderr)
    return status
