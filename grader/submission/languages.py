"""The languages besides Python in which a program may be handed in, and how each is built and run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    name: str
    tools: tuple[str, ...]  # that the machine must have
    layout: str  # of the data set's files
    commands: tuple[tuple[str, ...], ...]  # in which {program} and {data} are filled in


_MAKE_AND_RUN = (("make",), ("./{program}", "{data}"))
_CPP = Language("C++", ("make", "g++"), "binary", _MAKE_AND_RUN)
_OCTAVE = ("octave-cli", "--quiet", "--no-init-file", "--no-history", "--eval")

BY_SUFFIX = {
    ".c": Language("C", ("make", "gcc"), "binary", _MAKE_AND_RUN),
    ".cc": _CPP,
    ".cpp": _CPP,
    ".java": Language(
        "Java",
        ("make", "javac", "jar", "java"),
        "binary",
        (("make",), ("java", "-jar", "{program}.jar", "{data}")),
    ),
    ".m": Language("MATLAB", ("octave-cli",), "matlab", ((*_OCTAVE, "{program}('{data}')"),)),
}


def without_build_products(files: Mapping[str, bytes], program: str) -> dict[str, bytes]:
    """make would take one that was handed in to be up to date, whatever the source says."""
    product = re.compile(rf"{re.escape(program)}(\.jar|\.exe)?|.*\.(o|class)")
    return {name: content for name, content in files.items() if not product.fullmatch(name)}
