"""Finds a notebook's written answers and its PDF, for a person to mark."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from grader.checks.documents import read_pdf
from grader.checks.manual import by_a_person
from grader.checks.notebooks import Notebook
from grader.checks.writeups import find_answer
from grader.rubric import Check
from grader.submission.arrange import plain_name
from grader.verdicts import Failed

if TYPE_CHECKING:
    from grader.trial import Trial

_MAX_PDFS = 6  # that are opened


def written(notebook: Notebook, id: str, title: str, points: float, heading: str, question: str) -> Check:
    """Pending, with `question` for the marker, if the text cells under the heading hold anything new."""
    name = f"{notebook.stem}.ipynb"

    def guidance(trial: "Trial") -> str:
        own, blank = (_text(trial.once(cells)) for cells in (notebook.cells, notebook.template))
        found = find_answer(name, {**trial.submission.files, name: own}, blank, {}, heading)
        # Pictures that were pasted into a cell have been dropped with the outputs, but the PDF shows them.
        pasted = tuple(link for link in found.missing_images if link.startswith("attachment:"))
        missing = tuple(link for link in found.missing_images if link not in pasted)
        return replace(found, images=found.images + pasted, missing_images=missing).for_marker(name, question)

    return by_a_person(id, title, points, guidance)


def printed(notebook: Notebook, id: str, points: float, about: str) -> Check:
    """The notebook's PDF is the one with its name, or else one whose text has the pattern `about`."""

    def guidance(trial: "Trial") -> str:
        pdfs = sorted(name for name in trial.submission.files if name.lower().endswith(".pdf"))
        named = [name for name in pdfs if plain_name(name) == f"{notebook.stem}.pdf"]
        fitting, scanned, problem = [], [], f"No PDF of {notebook.stem}.ipynb was handed in."
        for name in (named or pdfs)[:_MAX_PDFS]:
            try:
                document = read_pdf(trial, name)
            except Failed as failure:
                problem = failure.message
                continue
            if document.text.strip() and (named or re.search(about, document.text, re.IGNORECASE)):
                fitting.append(document)
            elif document.images and not document.text.strip():
                scanned.append(document)
        if not fitting and not scanned:
            raise Failed(problem)
        found = " or ".join(f"{pdf.name} (pages: {pdf.pages})" for pdf in fitting or scanned)
        return f"Read {found}. Is it this notebook, legible, with its outputs and figures?"

    return by_a_person(id, f"A PDF of {notebook.stem}.ipynb", points, guidance)


def _text(cells: list[tuple[str, str]]) -> bytes:
    return "\n\n".join(source for kind, source in cells if kind != "code").encode(errors="replace")
