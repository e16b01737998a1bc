"""Reads an exception's numbers as the sizes of the contract, which tell what it means."""

import contextlib
import re
from collections.abc import Iterator, Mapping

from grader.verdicts import Failed

_SHAPE = re.compile(r"\((\d+(?:, ?\d+)*),?\)")
_MAXIMUM = "`max` and `np.max` find the largest entry; `np.maximum` compares entry by entry."
# Patterns in "the exception | the line that raised it".
_ON_THE_LINE = {
    r"(truth value of an array|integer scalar arrays|as an integer).*\| .*\bmax\((0, *\w+|\w+, *0)": _MAXIMUM,
    r"truth value of an array.*\| .*(if (not )?\w+:|[=!]= None)": "An array is tested as a whole: "
    "to ask whether it was given, use `is None`.",
    r"truth value of an array.*\| .*\bif\b": "`if` cannot test each entry: use a mask, or np.where.",
    r"tuple indices must be integers or slices, not str": "A pair is used as a dict: unpack it first.",
    r"no attribute 'coef_'": "The model has not been fitted: call `fit` first.",
    r"arrays used as indices must be of integer": "The indices are floats, and should be integers.",
}


@contextlib.contextmanager
def explaining_exceptions(sizes: Mapping[str, int], usual: Mapping[int, str]) -> Iterator[None]:
    """`sizes` are those of the inputs, and all differ. `usual` names sizes that work may have built in."""
    try:
        yield
    except Failed as failure:
        if failure.message.startswith("It raised"):
            line = (failure.where or "").rpartition("\n")[2]
            failure.diagnosis = _explain(failure.message, line, sizes, usual) or failure.diagnosis
        raise


def clashing_sizes(message: str) -> tuple[int, int] | None:
    """The two sizes that NumPy could not match, if that is what the message says."""
    inner = r"size (\d+) is different from (\d+)|(\d+) \(dim \d\) != (\d+)"
    if found := re.search(inner, message):
        first, second = filter(None, found.groups())
        return int(first), int(second)
    if "broadcast" in message:
        shapes = [re.findall(r"\d+", shape)[::-1] for shape in re.findall(r"\(([\d, ]+)\)", message)]
        pairs = zip(*shapes[:2], strict=False) if len(shapes) > 1 else ()
        return next(((int(a), int(b)) for a, b in pairs if a != b and "1" not in (a, b)), None)
    return None


def _explain(text: str, line: str, sizes: Mapping[str, int], usual: Mapping[int, str]) -> str | None:
    names = {str(size): name for name, size in sizes.items()}
    for number in re.findall(r"\b\d+\b", text):
        if number not in names and int(number) in usual and " index " + number not in text:
            return f"{number} is {usual[int(number)]}: take sizes from the arguments."

    for pattern, meaning in _ON_THE_LINE.items():
        if re.search(pattern, f"{text} | {line}"):
            return meaning

    def named(size: str) -> str:
        return f"{names[size]} = {size}" if size in names else size

    shapes = [[names.get(size, size) for size in re.findall(r"\d+", shape)] for shape in _SHAPE.findall(text)]
    if len(shapes) >= 2 and "broadcast" in text:
        if "indexing arrays" in text:
            return (
                f"It pairs {_shown(shapes[0])} rows with {_shown(shapes[1])} columns: a size "
                "is read from the wrong axis, or the labels are not those of these rows."
            )
        return _explain_broadcast(shapes[0], shapes[1], line)
    wrong_order = "The factors are in the wrong order, one needs transposing, or one is the wrong array."
    if len(shapes) >= 2 and "not aligned" in text:
        return f"A matrix product of {_shown(shapes[0])} and {_shown(shapes[1])} cannot be. {wrong_order}"
    if "core dimension" in text and (clash := clashing_sizes(text)):
        rows, columns = (named(str(size)) for size in clash)
        return f"A matrix with {columns} columns meets one with {rows} rows. {wrong_order}"
    if found := re.search(r"inconsistent numbers of samples: \[(\d+), (\d+)\]", text):
        return (
            f"`fit` gets matrices with {named(found[1])} and {named(found[2])} rows, where both need a row "
            "for each sample: one is transposed, or is the wrong array."
        )
    if (found := re.search(r"out of bounds for axis (\d) with size (\d+)", text)) and found[2] in names:
        return (
            f"Axis {found[1]} has {named(found[2])} entries, and gets indices that run further: "
            "they belong to another axis or array, or are off by one."
        )
    return None


def _explain_broadcast(first: list[str], second: list[str], line: str) -> str:
    met = f"Arrays of shapes {_shown(first)} and {_shown(second)} are combined entry by entry"
    matrix, other = sorted((first, second), key=len, reverse=True)
    if len(matrix) == 2 and other == matrix[:1]:
        if re.search(r"[-*=] *y\b|\by *[-*]", line):
            return f"{met}: y holds the classes' numbers, where a one-hot matrix or an index is needed."
        return (
            f"{met}, and NumPy lines the vector up with the columns. A sum, norm or maximum of each row "
            "needs keepdims=True; one of each column needs axis=0."
        )
    if len(other) == 2 and matrix == other[::-1]:
        return f"{met}: one of them is the transpose of what it should be."
    if len(other) == 2 and first[1] == second[0] and re.search(r"\*|multiply", line):
        return f"{met}: `*` is not the matrix product, which is `@`."
    return f"{met}: one of them is the wrong array, or was summed over the wrong axis."


def _shown(shape: list[str]) -> str:
    return f"({', '.join(shape)}{',' * (len(shape) == 1)})"
