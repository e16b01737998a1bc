"""Which of a submission's files are no part of the work."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

# Clutter, copies of the data sets, which the grader supplies itself, and the students' self-check.
_NEVER_READ = re.compile(
    r"\._.*|\.DS_Store|__MACOSX|__pycache__|venv|site-packages|node_modules|Thumbs\.db|.*\.pyc"
    r"|cifar-10-(batches|python|binary|matlab).*|(data_batch_\d|test_batch)(\.bin|\.mat)?"
    r"|image_data|.*-ubyte(\.gz)?|IMAGES_RAW\.mat"
    r"|SELFCHECK\.md|test_selfcheck\.py|ml_grader_selfcheck.*\.whl"
)
# Hidden files and these folders mostly hold clutter or data too, but may be a student's settings or package.
_DATA_OR_PACKAGE, _SETTINGS = "dataset", ".config"
_TEXT_SUFFIXES = (".py", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
MAX_DOUBTFUL_BYTES, MAX_DOUBTFUL_FILES = 1 << 18, 100


def is_clutter(parts: Sequence[str]) -> bool:
    """`parts` are a file's folders and its name."""
    *folders, name = parts
    if any(map(is_clutter_folder, folders)) or _NEVER_READ.fullmatch(name):
        return True
    return not {_DATA_OR_PACKAGE, _SETTINGS}.isdisjoint(folders) and not name.endswith(_TEXT_SUFFIXES)


def is_clutter_folder(name: str) -> bool:
    return bool(_NEVER_READ.fullmatch(name)) or (name.startswith(".") and name != _SETTINGS)


def doubtful_part(parts: Iterable[str]) -> str | None:
    """The part of a path because of which the file counts only if the code uses it."""
    return next((part for part in parts if part.startswith(".") or part == _DATA_OR_PACKAGE), None)


def used_by(sources: Iterable[bytes], doubtful: Mapping[str, bytes]) -> dict[str, bytes]:
    """Hidden files that the code names, and a folder called `dataset` if the code imports it."""
    code = b"\n".join(sources)

    def is_used(part: str) -> bool:
        openings = ("import ", "from ") if part == _DATA_OR_PACKAGE else ('"', "'", "/")
        return any(os.fsencode(opening + part) in code for opening in openings)

    parts = {name: doubtful_part(name.split("/")) or "" for name in doubtful}
    used = set(filter(is_used, set(parts.values())))
    return {name: content for name, content in doubtful.items() if parts[name] in used}
