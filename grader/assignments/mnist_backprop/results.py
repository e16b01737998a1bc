"""Part 2's accuracy against Part 1's, and the write-up."""

import io
import re
import zipfile

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.checks import documents, writeups
from grader.checks.accuracy import Program, expect_accuracy
from grader.submission.archives import open_zip_member
from grader.submission.arrange import plain_name
from grader.trial import Trial
from grader.verdicts import Failed, NotRun, Passed, Pending

# The best published networks of each kind stay below these ceilings.
PART1 = Program("part1.py", "mnist", ceiling=0.997, watch=probes.watch_part1)
PART2 = Program("part2.py", "mnist", ceiling=0.999)

WRITEUP = "writeup.md"
_OTHER_FORMATS = (".pdf", ".docx", ".doc")
_MOST_XML = 1 << 22


def beats_part1(trial: Trial) -> Passed:
    """On the same rows. It must pass Part 1's bar too, so that a weak Part 1 is no help."""
    predictions, held_out = trial.once(PART2.predictions), PART2.view(trial).held_out
    passed = expect_accuracy(trial, predictions, held_out, "test", PART2.dataset, PART2.ceiling)
    try:
        rival = trial.once(PART1.predictions)
    except (Failed, Pending, NotRun):
        return passed
    rows = held_out.splits["test"]
    return expect_better(predictions[rows] == held_out.labels[rows], rival[rows] == held_out.labels[rows])


def expect_better(part2: np.ndarray, part1: np.ndarray) -> Passed:
    """Each says which rows a part got right."""
    accuracy = float(part2.mean())
    found = f"Part 2 has {accuracy:.2%} and Part 1 {part1.mean():.2%}, on {len(part2):,} held-out rows"
    lead, disputed = int(part2.sum()) - int(part1.sum()), np.count_nonzero(part2 != part1)
    if lead > 0:
        return Passed(f"{found}.", accuracy)
    # McNemar's test: between equals, the lead has a standard deviation of √disputed.
    if -lead < 2 * disputed**0.5:
        raise Pending(
            f"{found}. That gap may be luck: is Part 2 a properly trained convolutional net?", accuracy
        )
    same = (
        None if disputed else "Both parts are right on the very same rows: does part2.py train its own net?"
    )
    raise Failed(f"Part 2 must beat Part 1. {found}.", same, accuracy)


def in_the_writeup(trial: Trial, heading: str, question: str) -> str:
    """Markdown is searched by heading. In another format the marker finds the place."""
    try:
        found = writeups.for_marker(trial, WRITEUP, heading, question)
    except Failed:
        if not (other := trial.once(_in_another_format)):
            raise
        found = f"Read {other}. {question}"
    return found


def with_accuracies(trial: Trial, heading: str, question: str) -> str:
    results = (trial.results.get(f"accuracy.part{part}") for part in (1, 2))
    measured = [f"{r.id}: {r.measured:.2%}" for r in results if r and r.measured is not None]
    return in_the_writeup(trial, heading, question + (f" Measured: {', '.join(measured)}." * bool(measured)))


def _in_another_format(trial: Trial) -> str | None:
    """A figure may be a PDF too, so only a document that is called a write-up or a report counts."""
    for name, content in sorted(trial.submission.files.items()):
        plain = plain_name(name)
        if not (content and plain.endswith(_OTHER_FORMATS) and re.search("write.?up|report", plain)):
            continue
        if plain.endswith(".pdf"):
            document = documents.read_pdf(trial, name)
            is_blank = not (document.text.strip() or document.images)
        else:
            is_blank = plain.endswith(".docx") and not re.search(
                rb"<w:t[ >]|<w:drawing", _body(name, content)
            )
        if not is_blank:
            return name
    return None


def _body(name: str, docx: bytes) -> bytes:
    try:
        with (
            zipfile.ZipFile(io.BytesIO(docx)) as archive,
            open_zip_member(archive, archive.getinfo("word/document.xml")) as body,
        ):
            return body.read(_MOST_XML)
    except Exception:  # each decompressor has errors of its own
        raise Failed(f"{name} cannot be read as a Word document.", cause=name) from None
