"""The course secret, from which every hidden choice is derived."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from grader.errors import InputError

SECRET_FILE = "secret"


@dataclass(frozen=True)
class Secret:
    value: str

    def derive(self, *purpose: str) -> int:
        """A seed for this purpose, from which neither the secret nor another seed can be worked out."""
        return int.from_bytes(hashlib.sha256("\0".join((self.value, *purpose)).encode()).digest()[:16], "big")

    @property
    def fingerprint(self) -> str:
        return f"{self.derive('fingerprint'):032x}"[:12]

    def __repr__(self) -> str:
        return f"Secret(fingerprint={self.fingerprint})"


def course_secret(folder: Path, seed: int | None = None) -> Secret:
    """The secret kept in the folder, made on first use. A seed stands in for it."""
    if seed is not None:
        return Secret(f"seed {seed}")
    path = folder / SECRET_FILE
    if not path.exists():
        _create(path)
    if not (value := path.read_text(encoding="utf-8-sig").strip()):
        raise InputError(f"The course secret {path} is empty. Restore it, or delete it to get a new one.")
    return Secret(value)


def _create(path: Path) -> None:
    import tempfile

    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        print(os.urandom(32).hex(), file=draft, flush=True)
        try:
            os.link(draft.name, path)  # unlike a rename, it cannot replace one made meanwhile
        except FileExistsError:
            return
