"""Other solutions, made by writing other bodies into the reference's functions."""

import re
import textwrap

# What a function may return that is no answer at all.
JUNK = [
    "None",
    "'text'",
    "[]",
    "float('nan')",
    "[[1.0], [1.0, 2.0]]",
    "{'image': [], 'label': None}",
    "__import__('numpy').full((5, 2), float('inf'))",
    "[__import__('numpy').zeros((0, 3))] * 2",
    "[0.0, 0.0]",
]


def rewritten(files, bodies):
    """`bodies` maps "file:function" to what stands between that function's solution markers."""
    files = dict(files)
    for place, body in bodies.items():
        file, function = place.split(":")
        text = files[file].decode()
        pattern = rf"def {function}\(.*?\n(( +)# BEGIN SOLUTION\n.*?# END SOLUTION)"
        found = re.search(pattern, text, re.DOTALL)
        new = textwrap.indent(textwrap.dedent(body).strip(), found[2])
        files[file] = (text[: found.start(1)] + new + text[found.end(1) :]).encode()
    return files
