"""What all data files have in common: they appear whole, and a bad one is named."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader import paths
from grader.errors import GraderError


def unusable(path: Path, reason: str) -> GraderError:
    """The error for a data file, with its remedy. `reason` goes on from the file's name: "is missing"."""
    remedy = "Replace it with a sound copy."
    if path.is_relative_to(cache := paths.cache_folder()):
        home = cache.joinpath(*path.relative_to(cache).parts[:2])
        remedy = f"Delete {home}: practice data is then made again, and `data fetch` downloads again."
    return GraderError(f"The data file {path} {reason}. {remedy}")


def require_size(path: Path, least: int, most: int) -> None:
    if not path.is_file():
        raise unusable(path, "is missing")
    size = path.stat().st_size
    if size < least:
        raise unusable(path, f"is cut short: it has {size:,} bytes, and needs at least {least:,}")
    if size > most:
        raise unusable(path, f"is too long: it has {size:,} bytes, and may have at most {most:,}")


@contextmanager
def appearing_whole(folder: Path) -> Iterator[Path]:
    """Yield an empty draft that becomes `folder` in one rename, so that nobody sees it half written.

    Processes may race: the first to finish wins, and the others drop their equal drafts.
    """
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
            draft = Path(scratch) / folder.name
            draft.mkdir(mode=0o700)  # it will hold labels, and a submission may run as another user
            yield draft
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():
                    raise
    except OSError as error:
        raise GraderError(f"Cannot write {folder}: {error}. GRADER_CACHE can name another place.") from error
