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
