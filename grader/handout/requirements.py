"""What pip installs with a self-check: only what its assignment uses."""

from grader import libraries
from grader.data.source import manifest
from grader.handout.wheel import project_facts
from grader.rubric import Rubric
from grader.selfcheck.withheld import to_download

# Students draw figures in every homework, and most hand in a PDF.
_ALWAYS = (
    "jinja2", "markdown-it-py", "matplotlib", "numpy", "pillow", "platformdirs", "psutil", "pypdfium2",
    "rich", "threadpoolctl", "tomli",
)  # fmt: skip
_FOR_DOWNLOADS = ("pooch", "requests")


def requirements(rubric: Rubric) -> list[str]:
    """Return what pip must install. A library that the project uses too gets the project's lower bound."""
    needed = [*_ALWAYS, *libraries.requirements(rubric), "pytest>=8"]
    if any(name.endswith(".ipynb") for name in (*rubric.files, *rubric.alternatives.values())):
        needed += map(libraries.pip_name, libraries.FOR_NOTEBOOKS)
    for dataset in to_download(rubric):
        needed += [*_FOR_DOWNLOADS, *manifest(dataset).get("requires", [])]
    bounded = {libraries.project_of(each): each for each in project_facts()[1]}
    return sorted({bounded.get(each.lower(), each) for each in needed})
