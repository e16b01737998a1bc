"""Other solutions, made by writing other bodies into the reference's functions."""

import re
import textwrap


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
