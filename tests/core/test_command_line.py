import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

from grader import cli, paths
from grader.result import Result
from grader.sandbox.confinement import policy
from tests.support import command, reference_files, write_folder

EXAMPLES = paths.ROOT / "examples/two_layer_net"


def test_the_reference_loses_nothing_and_its_result_is_written(tmp_path):
    files = ("--json", tmp_path / "r.json", "--html", tmp_path / "r.html")
    done = command(paths.REFERENCE / "two_layer_net", "--quick", *files)
    assert (done.returncode, done.stderr) == (0, "") and "\x1b" not in done.stdout
    stored = json.loads((tmp_path / "r.json").read_text())
    assert [stored[key] for key in ("format", "score", "max_score", "final", "data")] == [
        1,
        78,
        100,
        False,
        "none",
    ]
    assert {"id", "status", "score", "max_score", "measured", "message", "diagnosis"} <= set(
        stored["checks"][0]
    )
    assert json.loads(json.dumps(Result.from_json(stored).to_json())) == stored
    assert "66 / 100 + 12 extra" in (tmp_path / "r.html").read_text()


def test_a_students_code_runs_unconfined_only_on_request(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(policy, "strongest", lambda: "none")
    ran = tmp_path / "ran"
    work = write_folder(tmp_path / "ada", {"neural_net.py": f"open(bytes({list(bytes(ran))}), 'w')"})
    assert cli.main([str(work), "--quick"]) == 2
    assert "--unconfined" in capsys.readouterr().err and not ran.exists()
    assert cli.main([str(work), "--quick", "--unconfined"]) == 1 and ran.exists()
    assert cli.main([str(EXAMPLES / "textbook"), "--quick"]) == 1


def test_a_result_of_format_1_still_opens_whole():
    stored = json.loads((paths.ROOT / "tests/core/result_format_1.json").read_text())
    opened = json.loads(json.dumps(Result.from_json(stored).to_json()))
    later = ("lines", "is_unwritten", "is_marked")
    assert not any(check.pop(key) for check in opened["checks"] for key in later)
    assert {key: opened[key] for key in stored} == stored


@pytest.mark.parametrize(
    ("example", "words"),
    [("forgot_the_mean", "the loss is a mean"), ("relu_backward", "hidden units that are off")],
)
def test_an_example_shows_a_diagnosis(example, words):
    done = command(EXAMPLES / example, "--quick")
    assert done.returncode == 1 and words in " ".join(done.stdout.split())


def test_the_same_files_get_the_same_result_and_a_seed_changes_the_inputs():
    first, second, other = (
        command(EXAMPLES / "relu_backward", "--quick", *more) for more in ([], [], ["--seed", 1])
    )
    assert first.stdout == second.stdout != other.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["no/such/folder"], "no file or folder"),
        (["docs"], "no known assignment"),
        (["docs", "--assignment", "two_layer"], "Choose from"),
        ([EXAMPLES / "relu_backward", "--data", "nowhere"], "does not exist"),
        ([EXAMPLES / "relu_backward", "--json", "no/such/r.json"], "Cannot write"),
        ([paths.REFERENCE / "two_layer_net", "--data", "docs"], "holds no CIFAR-10"),
        (["data", "fetch", "cifar11"], "no data set"),
    ],
)
def test_bad_usage_is_refused_with_the_cause(arguments, words):
    done = command(*arguments)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr


def test_the_lists():
    assert (
        "two_layer_net" in command("list").stdout and "gradient.W1" in command("list", "two_layer_net").stdout
    )
    assert "not fetched" in command("data", "list").stdout


def test_grading_from_inside_a_submission_runs_none_of_it_in_the_grader(tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    write_folder(
        tmp_path / "work", {**reference_files("two_layer_net"), "rich.py": trap, "argparse.py": trap}
    )
    done = command(".", "--quick", cwd=tmp_path / "work", env={**os.environ, "PYTHONPATH": str(paths.ROOT)})
    assert done.returncode == 0 and not (tmp_path / "ran").exists()


def test_a_terminal_gets_colour_and_progress(tmp_path):
    write_folder(tmp_path, {"neural_net.py": "", "redo.py": "import time; time.sleep(0.4)"})
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "CI": ""}
    words = [sys.executable, "-m", "grader", tmp_path]
    with (
        subprocess.Popen(words, stdout=theirs, stderr=theirs, cwd=paths.ROOT, env=environment),
        open(ours, "rb", 0) as screen,
    ):
        shown = b""
        while b"fingerprint" not in shown:
            shown += screen.read(1 << 16)
    os.close(theirs)
    assert b"Checking: redo.py" in shown and b"\x1b[1" in shown


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_grades_and_hides_its_solutions(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    requirement = f"git+{paths.ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(
            [python, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, paths.ROOT], check=True
        )
        requirement = next(tmp_path.glob("*.whl"))
    subprocess.run([python, "-m", "pip", "install", "-q", requirement], check=True)
    installed = next(tmp_path.glob("venv/lib/*/site-packages"))
    assert not {"reference", "datasets", "student_template", "tests"} & set(os.listdir(installed))
    work = shutil.copytree(paths.REFERENCE / "two_layer_net", tmp_path / "work")

    def graded(folder=tmp_path):
        return subprocess.run(
            [python, "-m", "grader", work, "--quick"], cwd=folder, capture_output=True, text=True
        )

    assert "66 / 100 + 12 extra" in graded().stdout
    solution = installed / "grader/bundled/reference/two_layer_net/neural_net.py"
    assert solution.is_file()
    (work / "neural_net.py").write_text(f"exec(open({str(solution)!r}).read())")
    for folder in (tmp_path, paths.ROOT):  # in the second, the checkout's code is what runs
        assert "Score: 6 / 100" in (report := graded(folder).stdout) and "tried to read" in report
