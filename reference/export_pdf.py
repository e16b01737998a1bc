"""Run a reference notebook and print it, with its outputs, to a PDF beside it.

    python reference/export_pdf.py reference/sparse_coding/sparse_coding.ipynb DATASET

Needs `pip install ".[export-pdf]"`. The notebook itself is left without outputs.
"""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter
from weasyprint import HTML

MARKER = re.compile(r"^ *(# |<!-- )(BEGIN|END) SOLUTION.*\n?", re.MULTILINE)
# JPEG figures keep the PDF small.
FIGURES = [
    "--InlineBackend.figure_formats=jpeg",
    "--InlineBackend.print_figure_kwargs={'bbox_inches': 'tight', 'dpi': 90, 'pil_kwargs': {'quality': 55}}",
]
STYLE = """
@page { size: A4; margin: 18mm }
body { font: 10pt/1.35 sans-serif }
pre { font-size: 7pt; margin: 4pt 0; white-space: pre-wrap }
.input_area { border-left: 2pt solid #ccc; padding-left: 6pt }
.highlight { background: none }
.prompt, .anchor-link { display: none }
h2, h3 { break-after: avoid }
img { max-width: 100% }
td, th { padding: 1pt 6pt; text-align: left }
"""


def run(notebook: NotebookNode, folder: Path, dataset: Path) -> None:
    """Execute the notebook in a copy of its folder, so that the files it saves are thrown away."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch) / folder.name)
        client = NotebookClient(notebook, timeout=None, coalesce_streams=True, extra_arguments=FIGURES)
        client.execute(cwd=copy, env={**os.environ, "DATASET": str(dataset.resolve())})


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def reuse_outputs(notebook: NotebookNode, earlier: NotebookNode) -> None:
    cells, earlier_cells = code_cells(notebook), code_cells(earlier)
    if [cell.source for cell in cells] != [cell.source for cell in earlier_cells]:
        raise SystemExit(
            "The code has changed since the kept run. Delete that file to run the notebook again."
        )
    for cell, earlier_cell in zip(cells, earlier_cells, strict=True):
        cell.outputs = earlier_cell.outputs


def print_pdf(notebook: NotebookNode, pdf: Path) -> None:
    for cell in notebook.cells:
        cell.source = MARKER.sub("", cell.source).rstrip()
    body, _ = HTMLExporter(template_name="basic").from_notebook_node(notebook)
    style = HtmlFormatter().get_style_defs(".highlight") + STYLE
    page = HTML(string=f"<!doctype html><title>{pdf.stem}</title><style>{style}</style>{body}")
    page.write_pdf(pdf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("dataset", type=Path, help="the folder that holds IMAGES_RAW.mat and mnist/")
    parser.add_argument(
        "--keep", type=Path, help="store the run here, or reuse it: for edits to the text alone"
    )
    arguments = parser.parse_args()

    notebook = nbformat.read(arguments.notebook, as_version=4)
    if arguments.keep and arguments.keep.exists():
        reuse_outputs(notebook, nbformat.read(arguments.keep, as_version=4))
    else:
        run(notebook, arguments.notebook.resolve().parent, arguments.dataset)
        if arguments.keep:
            nbformat.write(notebook, arguments.keep)
    print_pdf(notebook, arguments.notebook.with_suffix(".pdf"))


if __name__ == "__main__":
    main()
