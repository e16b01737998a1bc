import json
import re

import pytest

from grader import paths
from grader.classroom import intake, similarity
from grader.cli import main
from grader.course import Course
from tests.assignments.two_layer_net.variants import TEXTBOOK
from tests.classroom.toy import rows_of
from tests.support import reference_files, write_folder

NAME = "two_layer_net"
TEMPLATE = (paths.TEMPLATES / NAME / "neural_net.py").read_text("utf-8")


def disguised(source):
    """Other names, comments and layout."""
    renamed = re.sub(r"\b(z|h|d|dh|scores|rows|losses|per_epoch|N)\b", r"my_\1", source)
    return renamed.replace('"', "'").replace("\n        grads", "\n\n        # my own idea\n        grads")


def compared(folder, files, above=0.6):
    with intake.opened(write_folder(folder, files), Course.open(), NAME) as found:
        return similarity.compare(found, above, 50)


def test_a_disguised_copy_is_listed_and_independent_work_is_not(tmp_path, capsys):
    files = {
        "ada/neural_net.py": TEXTBOOK,
        "bo/neural_net.py": disguised(TEXTBOOK),
        "cy/neural_net.py": reference_files(NAME)["neural_net.py"],
        "di/neural_net.py": TEMPLATE,
        "ed/neural_net.py": TEMPLATE,
        "fay.zip": "no zip",
    }
    download = write_folder(tmp_path / "d", files)
    assert main(["similarity", str(download), "--above", "15", "--csv", str(tmp_path / "p.csv")]) == 0
    assert [(r["percent"], r["first"], r["second"]) for r in rows_of(tmp_path / "p.csv")] == [
        ("100", "ada", "bo")
    ]
    printed = capsys.readouterr().out
    assert "ada (neural_net.py, line" in printed
    assert re.findall(r"Not compared: (\w+)", printed) == ["di", "ed", "fay"]


def test_the_template_and_given_files_make_nobody_alike(tmp_path):
    program = reference_files(NAME)["redo.py"].decode().partition("# BEGIN SOLUTION")[2].partition("# END")[0]
    own = {"ada": TEXTBOOK.partition("    def train")[0], "bo": program}
    files = {
        f"{who}/{name}": text
        for who in own
        for name, text in (("neural_net.py", TEMPLATE), ("own.py", own[who]))
    }
    report = compared(tmp_path, files, above=0.1)
    assert (report.compared, report.pairs) == (2, [])


def test_padding_and_a_notebook_hide_no_copy(tmp_path):
    padding = reference_files(NAME)["redo.py"].decode()
    cells = [{"cell_type": "code", "source": s, "metadata": {}, "outputs": []} for s in (padding, TEXTBOOK)]
    notebook = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    (pair,) = compared(tmp_path, {"ada/neural_net.py": TEXTBOOK, "bo/neural_net.ipynb": notebook}).pairs
    assert pair.share == pytest.approx(1)
    assert "cell 2" in pair.second_place


def test_a_class_in_which_nobody_wrote_anything(tmp_path):
    report = compared(tmp_path, {"ada/neural_net.py": TEMPLATE, "bo/neural_net.py": TEMPLATE})
    assert (report.compared, report.pairs) == (0, [])
