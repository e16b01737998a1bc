"""What a failure's words mean in one function of one assignment, where they can mean only one thing."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from grader.verdicts import Failed


@contextmanager
def hints(meanings: Mapping[str, str]) -> Iterator[None]:
    """The first pattern found in a failure's message gives its diagnosis. It also decorates a judge."""
    try:
        yield
    except Failed as failure:
        found = (text for pattern, text in meanings.items() if re.search(pattern, failure.message))
        failure.diagnosis = next(found, failure.diagnosis)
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
