"""Opens a download, and finds out which submissions and which assignment it holds."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.download import Download
from grader.classroom.people import Upload
from grader.classroom.platforms import is_code, list_submissions
from grader.course import Course
from grader.errors import InputError
from grader.rubric import Rubric
from grader.submission import code
from grader.submission.arrange import plain_name
from grader.submission.unpack import Files


@dataclass(frozen=True)
class Intake:
    download: Download
    uploads: list[Upload]
    strays: list[str]  # items that are part of no submission
    rubric: Rubric

    def files(self, upload: Upload) -> Files:
        """Return the submission's files. Earlier uploads supply those that were not sent again."""
        files = self.download.read(upload.parts)
        expected = set(map(plain_name, (*self.rubric.files, *self.rubric.given)))
        for parts in upload.earlier:
            with contextlib.suppress(InputError):  # a broken upload is the usual reason for another
                earlier, sent_again = self.download.read(parts), set(map(plain_name, files))
                known = expected | set(map(plain_name, earlier))
                new_code = {n: text for n, text in files.items() if is_code(n) and plain_name(n) not in known}
                files |= {
                    name: text
                    for name, text in earlier.items()
                    if plain_name(name) not in sent_again and not _was_renamed(name, text, new_code)
                }
        return files


def _was_renamed(name: str, content: bytes, new_code: Files) -> bool:
    """Whether a file with a new name has so many of this code's lines that it may be a later version."""
    lines = code.lines_of(name, content) if is_code(name) else []
    dropped = (code.own_lines(lines, code.lines_of(*file)) for file in new_code.items())
    return any(len(gone) < 2 / 3 * len(lines) for gone in dropped)


@contextlib.contextmanager
def opened(
    path: Path, course: Course, assignment: str | None, leave_out: Collection[Path] = ()
) -> Iterator[Intake]:
    with contextlib.closing(Download(path, [course.folder, *leave_out])) as download:
        uploads, strays = list_submissions(download)
        if not uploads:
            raise InputError(f"{path} holds no submissions: no folders, no archives and no platform's files.")
        rubric = course.rubric(assignment or _recognise(course, download, uploads))
        if plain_name(rubric.files[0]) in map(plain_name, download.items):
            raise InputError(
                f"{path} has {rubric.files[0]} at its top, so it is one submission and not a class. "
                "Grade it without the word `class`, or move that file into its author's folder."
            )
        yield Intake(download, uploads, strays, rubric)


def _recognise(course: Course, download: Download, uploads: Sequence[Upload]) -> str:
    """The first assignment that three submissions are, or failing that, the commonest."""
    votes: Counter[str] = Counter()
    for upload in uploads:
        with contextlib.suppress(InputError):
            votes[course.recognise(download.read(upload.parts))] += 1
        if 3 in votes.values():
            break
    best = [name for name, count in votes.items() if count == max(votes.values())]
    if len(best) != 1:
        found = f"are {' and '.join(best)} alike" if best else "are no known assignment"
        raise InputError(f"The submissions {found}. Name one with --assignment: {', '.join(course.names())}.")
    return best[0]
