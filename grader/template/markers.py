"""Cuts the solutions out of a marked file. Anything doubtful stops it, so that nothing leaks."""

import re
from difflib import get_close_matches

from grader.errors import GraderError

_CODE_MARKER = re.compile(
    r"(?P<indent>\s*)# (?:(?P<begin>BEGIN SOLUTION(?P<silent> NO PROMPT)?)|END SOLUTION)"
)
_TEXT_MARKER = re.compile(
    r"(?P<indent>\s*)<!-- (?:(?P<begin>BEGIN SOLUTION(?P<silent> NO PROMPT)?)|END SOLUTION) -->"
)
_SPELLINGS = ("BEGINSOLUTION", "ENDSOLUTION", "STARTSOLUTION", "SOLUTIONBEGIN", "SOLUTIONEND")
# Other tools' markers, which have been rewritten by now unless they are misspelt or of an older kind.
_OTHERS = ("BEGINHIDDENTESTS", "ENDHIDDENTESTS", "BEGINMARKSCHEME", "ENDMARKSCHEME")
_OTHERS_IN_CAPITALS = ("SOLUTION", "BEGINTESTS", "ENDTESTS", "BEGINQUESTION", "HIDDEN")

CODE_PROMPT = 'raise NotImplementedError("write this part")'
TEXT_PROMPT = "*Write your answer here.*"


def strip_solutions(text: str, name: str, is_code: bool = True) -> str:
    marker, prompt = (_CODE_MARKER, CODE_PROMPT) if is_code else (_TEXT_MARKER, TEXT_PROMPT)
    kept: list[str] = []
    opened_at = 0  # the line at which the present solution began; 0 outside one
    for number, line in enumerate(text.splitlines(keepends=True), 1):
        match = marker.fullmatch(line.rstrip())
        if not match and _resembles_marker(line, is_code):
            raise GraderError(
                f"{name}, line {number}: {line.strip()!r} looks like a misspelt solution marker."
            )
        if not match:
            if not opened_at:
                kept.append(line)
        elif bool(match["begin"]) == bool(opened_at):
            problem = "begins inside another" if opened_at else "ends, but none has begun"
            raise GraderError(f"{name}, line {number}: a solution {problem}.")
        elif match["begin"]:
            opened_at = number
            if not match["silent"]:
                kept.append(f"{match['indent']}{prompt}\n")
        else:
            opened_at = 0
    if opened_at:
        raise GraderError(f"{name}, line {opened_at}: this solution never ends.")
    return "".join(kept)


def _resembles_marker(line: str, is_code: bool) -> bool:
    """Whether the line may be a misspelt marker. Both of a pair may be misspelt alike, and balance."""
    if re.search(r"(BEGIN|END|START)[ _-]*(SOLUTION|HIDDEN|MARK SCHEME)|\*\*SOLUTION", line):
        return True
    comment = line.partition("#" if is_code else "<!--")[2] or (
        line if line.isupper() and not is_code else ""
    )
    letters = re.sub(r"[^A-Z]", "", comment.upper()).removesuffix("NOPROMPT")
    if not 5 < len(letters) < 24:  # too unlike in length, and difflib is slow
        return False
    spellings = (*_SPELLINGS, *_OTHERS, *(_OTHERS_IN_CAPITALS if comment.isupper() else ()))
    return bool(get_close_matches(letters, spellings, cutoff=0.8))
