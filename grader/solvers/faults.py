"""Turns an exception or a lost worker into a failure that shows the student's own line."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from grader.sandbox.inside import MOST_NUMBERS
from grader.sandbox.worker import Frame, Stopped
from grader.submission import notebooks
from grader.verdicts import Absent, Failed, NotRun, Pending, Raised, Unsupported

IMPORTS_CHECK = "api.imports"

_DROPPED_FROM_TENSORFLOW = r"not available with Keras 3|compat\.v1' has no attribute '(contrib|examples)'"


def from_error(error: Any, files: Mapping[str, bytes]) -> Exception:
    try:
        name, text, kinds = str(error["type"])[:80], str(error["text"])[:1000], set(error["kinds"])
        stack = [(str(file)[:200], int(line), str(function)[:80]) for file, line, function in error["stack"]]
        numbers = tuple(map(float, error["numbers"][:MOST_NUMBERS]))
        lacks = [str(error["lacks"][index])[:200] for index in (0, 1)] if error.get("lacks") else None
    except (TypeError, ValueError, LookupError, OverflowError):
        return Failed("The code wrote to the channel that carries its answers.", status="crashed")
    where, summary = show_lines(stack, files), f"{name}: {text}" if text else name
    cause = f"{stack[-1][:2]}{name}" if stack else summary
    if "Unsupported" in kinds:
        advice = "That is not a mistake: grade this submission with --engine tensorflow."
        return Unsupported(f"{text.rstrip('.')}. {advice}", text)
    if re.search(_DROPPED_FROM_TENSORFLOW, text):
        return NotRun(f"{summary}. Current TensorFlow no longer has this, so a person must judge the code.")
    if "Unfinished" in kinds:
        wanted = f"`{str(error.get('wanted'))[:80]}`" if error.get("wanted") else "a name"
        return Pending(
            f"The code needs {wanted}, from a statement that {text}. A person must judge the code. "
            "A function that uses only its arguments and plain constants can be checked "
            f"automatically.\n{where}"
        )
    if "Forbidden" in kinds:
        message = f"The code computes with {text}, which this assignment does not allow."
        return Failed(message, where=where, follows=IMPORTS_CHECK, status="blocked")
    if lacks:
        return Absent(text, cause=f"no {' '.join(lacks).strip()}", module=lacks[0], name=lacks[1])
    if "CommandFailed" in kinds:
        return Failed(text, cause=cause)
    if "NotImplementedError" in kinds:
        file, _, function = stack[-1] if stack else ("", 0, "")
        module = file.rpartition(".")[0].replace("/", ".")
        message = "This part is not written yet."
        return Absent(message, where=where, cause=cause, module=module, name=function, is_blank=True)
    if "SystemExit" in kinds:
        return Failed(f"The code called exit({text}).", where=where, cause=cause, status="crashed")
    raised = partial(
        Raised,
        where=where,
        cause=cause,
        exception=summary,
        kinds=frozenset(kinds),
        stack=tuple(stack),
        numbers=numbers,
        lacking=str(error.get("machine lacks") or "")[:200],
    )
    if not kinds.isdisjoint(("MemoryError", "RecursionError")) or "File too large" in text:
        return raised(f"The code crashed with {summary}", status="crashed")
    if "SyntaxError" in kinds:
        return raised(f"The code does not compile: {summary}")
    if not stack:
        return raised(
            "The code does not follow the docstring. "
            f"Check how it is called, and what it returns or stores ({summary})."
        )
    return raised(f"The code raised {summary}")


def is_out_of_space(error: Any) -> bool:
    return isinstance(error, dict) and error.get("out of space") is True


def from_stop(stopped: Stopped, files: Mapping[str, bytes]) -> Failed:
    message, where = f"The code {stopped.what}.", show_lines(stopped.stack, files)
    if stopped.breach == "time":
        return Failed(message, where=where, cause="time", status="timed_out")
    return Failed(message, where=where, cause=stopped.what, status="crashed")


def show_lines(stack: Sequence[Frame], files: Mapping[str, bytes]) -> str | None:
    """The innermost of the student's frames, each with its line of source."""
    shown = []
    for file, line, function in list(dict.fromkeys(stack))[-3:]:
        content = files.get(file.replace("\\", "/"), b"")
        source = content.splitlines()[line - 1 : line]
        place = notebooks.place(file, line, content) + (
            f", in {function}" if function not in ("", "<module>") else ""
        )
        shown += [place, *(f"    {text.decode('utf-8-sig', 'replace').strip()[:200]}" for text in source)]
    return "\n".join(shown) or None
