"""When the grader or its machine fails, no student gets a zero for it."""

import errno
import os
import signal
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from grader.assignments import load_rubric
from grader.grading import Grader
from grader.rubric import Check
from tests.assignments.two_layer_net.variants import TEXTBOOK
from tests.core.work import NAME, TIGHT, graded, in_predict
from tests.support import edited, grade, only, reference_files, write_folder


def assert_graders_fault(result, id):
    assert (result[id].status, result[id].lost, result.exit_status, result.final) == (
        "grader_error",
        0,
        3,
        False,
    )


@pytest.mark.parametrize("judge", [lambda _: {}["the hidden answer"], lambda _: None])
def test_a_check_that_raises_or_says_nothing(quick, judge):
    checks = [Check("a.first", "", judge, 5), Check("a.second", "", judge, 5, needs=("a.first",))]
    result = grade(quick, replace(load_rubric(NAME), checks=checks), {"neural_net.py": TEXTBOOK})
    assert_graders_fault(result, "a.first")
    assert_graders_fault(result, "a.second")
    assert "hidden" not in str(result)


def test_a_reference_that_raises_shows_none_of_its_source(quick, tmp_path):
    files = reference_files(NAME)
    files["neural_net.py"] = edited(files["neural_net.py"], ("X @ W1 + b1", "X @ W1 + hush"))
    rubric = only(NAME, "forward", name="broken", folder=write_folder(tmp_path, files))
    result = grade(quick, rubric, {"neural_net.py": TEXTBOOK})
    assert_graders_fault(result, "forward.scores")
    assert "hush" not in str(result)


def test_a_data_file_that_is_cut_short(quick, tmp_path):
    write_folder(tmp_path, {"cifar-10-batches-bin/data_batch_1.bin": b"\0" * 3073})
    grader = Grader(quick.sandbox, quick.secret, data=tmp_path)
    result = grade(
        grader, only(NAME, "accuracy"), {"redo.py": ""}, reference=quick.reference(load_rubric(NAME))
    )
    assert_graders_fault(result, "accuracy.test")
    assert "data_batch" in result["accuracy.test"].message


def test_a_full_disk(quick, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", no_space)
    result = graded(quick, TEXTBOOK)
    assert_graders_fault(result, "forward.scores")
    assert "No space" in result["forward.scores"].message


def while_predict_runs(grader, monkeypatch, code, act):
    """Grade, and do something from outside to the student's worker once it is in `predict`."""
    started, start = [], grader.sandbox.launcher.start
    monkeypatch.setattr(
        grader.sandbox.launcher, "start", lambda names: started.append(start(names)) or started[-1]
    )
    timer = threading.Timer(0.15, lambda: act(started[0].pid))
    rubric = only(NAME, "api", "predict")
    rubric.call_limits = replace(rubric.call_limits, seconds=0.6)

    def progress(check):
        if check.id == "predict.labels":
            timer.start()

    result = grade(grader, rubric, {"neural_net.py": in_predict(code)}, progress=progress)
    timer.join()
    return result


def test_a_kill_by_the_host(quick, monkeypatch):
    graded(quick, TEXTBOOK)  # so that the reference answers at once
    result = while_predict_runs(
        quick, monkeypatch, "while True: pass", lambda pid: os.kill(pid, signal.SIGKILL)
    )
    assert_graders_fault(result, "predict.labels")


def test_time_spent_waiting_for_a_cpu_is_not_counted(quick):
    """More than its limit passes on the clock while it gets a small share of one CPU."""
    started, start = [], quick.sandbox.launcher.start
    cpu = {min(os.sched_getaffinity(0))}
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2)]

    def start_starved(names):
        started.append(start(names))
        for pid in (started[-1].pid, *(hog.pid for hog in hogs)):
            os.sched_setaffinity(pid, cpu)
        os.setpriority(os.PRIO_PROCESS, started[-1].pid, os.nice(0) + 7)
        return started[-1]

    code = "import time; np.end = getattr(np, 'end', time.monotonic() + 1.5)\n"
    code += "while time.monotonic() < np.end: pass"
    try:
        grade(quick, only(NAME, "forward"), {"neural_net.py": TEXTBOOK})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(quick.sandbox.launcher, "start", start_starved)
            rubric = only(NAME, "predict", call_limits=replace(TIGHT, seconds=0.9))
            assert grade(quick, rubric, {"neural_net.py": in_predict(code)}).score == 5
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
