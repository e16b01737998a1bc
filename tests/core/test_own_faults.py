"""When the grader or its machine fails, no student gets a zero for it."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from grader.assignments import load_rubric
from grader.grading import Grader
from grader.rubric import Check
from grader.sandbox import watchdog, wire
from grader.solvers.recording import Replay
from tests.assignments.two_layer_net.variants import TEXTBOOK
from tests.core.work import NAME, TIGHT, graded, in_predict
from tests.support import edited, failed, grade, only, reference_files, write_folder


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


@pytest.mark.parametrize(("threads", "status"), [(1, "timed_out"), (3, "grader_error")])
def test_threads_that_run_out_of_time_while_they_lack_cores_cost_nothing(full, monkeypatch, threads, status):
    start = full.sandbox.launcher.start

    def start_on_one_core(names):
        os.sched_setaffinity((process := start(names)).pid, {min(os.sched_getaffinity(0))})
        return process

    monkeypatch.setattr(full.sandbox.launcher, "start", start_on_one_core)
    redo = f"import hashlib, threading\nfor _ in range({threads}):\n"
    redo += "    threading.Thread(target=hashlib.pbkdf2_hmac, args=['sha256', b'', b'', 10**9]).start()"
    rubric = only(NAME, "runtime", training_limits=replace(TIGHT, seconds=0.3, threads=2))
    assert grade(full, rubric, {"redo.py": redo})["runtime.redo"].status == status


def test_a_thread_that_waits_for_a_cpu_is_not_asleep():
    # Hashing lets go of the interpreter's lock, so the first thread truly sleeps until the end.
    busy = "import hashlib, threading\n"
    busy += "threading.Thread(target=hashlib.pbkdf2_hmac, args=['sha256', b'', b'', 10**9]).start()"
    with subprocess.Popen([sys.executable, "-c", busy]) as child:
        try:
            process = psutil.Process(child.pid)
            while process.num_threads() < 2 or process.threads()[1].user_time < 0.05:
                time.sleep(0.01)
            while process.status() != psutil.STATUS_SLEEPING:
                time.sleep(0.01)
            assert watchdog._wants_to_run(process)
        finally:
            child.kill()


@pytest.mark.parametrize(
    "code",
    [
        "import os; os.closerange(3, 99)",
        "import signal; signal.raise_signal(9)",
        "import os; os.system(f'kill -9 {os.getpid()}')",
        "raise OSError(28, 'No space left on device')",
    ],
)
def test_the_students_own_crash_is_not_the_machines(quick, code):
    assert failed(graded(quick, in_predict(code))) == {"predict.labels"}


@pytest.fixture
def small_disk(sandbox, tmp_path, monkeypatch):
    """Workers' folders lie on a disk of 20 MB."""
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", tmp_path], check=False).returncode:
        pytest.skip("needs the right to mount")
    yield lambda: monkeypatch.setattr(sandbox, "new_folder", lambda: Path(tempfile.mkdtemp(dir=tmp_path)))
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize(
    "redo",
    [
        "import numpy as np; np.save('rows.npy', np.ones(10**7))",
        "import tempfile\nwith tempfile.TemporaryFile() as file: file.write(bytes(10**8))",
        "try: open('rows', 'wb').write(bytes(10**8))\nexcept OSError: raise SystemExit('could not save')",
    ],
)
def test_a_disk_that_fills_while_a_program_is_within_its_limit(full, small_disk, redo):
    full.views.view(full.views.source("cifar10"), "python")
    small_disk()
    result = grade(full, only(NAME, "accuracy"), {"redo.py": redo}, reference=Replay(wire.encode({})))
    assert_graders_fault(result, "accuracy.test")
