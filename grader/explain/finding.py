"""What a search reports."""

from dataclasses import dataclass, field
from typing import Any

_MOST_LINES, _LONGEST_CAUSE = 6, 300


@dataclass(frozen=True)
class Finding:
    """One mistake. Its lines are those of the worker's files."""

    lines: tuple[tuple[str, int], ...]
    cause: str | None = field(default=None, compare=False)

    @classmethod
    def read(cls, reported: Any) -> "Finding":
        """Raises TypeError, ValueError or the like unless the worker's answer has the right form."""
        lines = tuple((str(file), int(line)) for file, line in reported["lines"][:_MOST_LINES])
        return cls(lines, reported["cause"] and str(reported["cause"])[:_LONGEST_CAUSE])
