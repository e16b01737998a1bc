"""What the instructor chose for an autograder. It travels in the zip."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

PLAN, COURSE, DATA = "plan.json", "course", "data"


@dataclass(frozen=True)
class Plan:
    assignment: str
    visibility: str = "visible"
    train: bool = False
    fetch: tuple[str, ...] = ()  # the data sets that setup.sh downloads
    seed: int | None = None
    engine: str = "tfstyle"

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode()

    @classmethod
    def read(cls, source: Path) -> "Plan":
        return cls(**json.loads((source / PLAN).read_bytes()))
