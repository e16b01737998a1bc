"""The command itself, with real jobs and sandboxes."""

import contextlib
import fcntl
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from grader.classroom import machine, pool
from grader.classroom.tasks import GradingOptions, Task
from grader.course import Course
from grader.data.source import PRACTICE_NOTICE, locate
from grader.errors import CannotGrade
from grader.sandbox.confinement.policy import expect_confinement
from grader.sandbox.limits import GB, Limits
from tests.assignments.two_layer_net.variants import TEXTBOOK
from tests.classroom.toy import RUBRIC, Toy, rows_of, work, zipped
from tests.support import command, edited, write_folder

SLEEP = "import time; time.sleep({})"


@contextlib.contextmanager
def started(toy, *options):
    words = [sys.executable, "-m", "grader", *map(str, toy.arguments(*options))]
    with subprocess.Popen(
        words, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, start_new_session=True
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def await_a_result(run):
    assert any(line.startswith("[") for line in run.stderr)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_all_end(processes):
    deadline = time.monotonic() + 30
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_alive, processes))


def test_a_canvas_download_of_a_real_assignment_with_one_job_or_several(tmp_path):
    files = {
        "ada_1_10_neural_net-1.py": TEXTBOOK,
        "bo_2_11_hw.zip": zipped({"hw/neural_net.py": edited(TEXTBOOK, ("0.5 * reg", "reg"))}),
        "cy_3_12_neural_net.py": "import os\nclass TwoLayerNet:\n    def __init__(*a, **k): os.abort()",
        "di_4_text.html": "I will send it tomorrow.",
    }
    (tmp_path / "c.zip").write_bytes(zipped(files))
    for jobs in "13":
        done = command("class", tmp_path / "c.zip", "--out", tmp_path / jobs, "--quick", "--jobs", jobs)
        assert done.returncode == 0, done.stderr
    grades = rows_of(tmp_path / "1/grades.csv")
    assert grades == rows_of(tmp_path / "3/grades.csv")
    assert [row["score"] for row in grades] == ["60", "56", "0", ""]
    assert "di_4 (unreadable): It has none of neural_net.py" in done.stdout
    assert "the ½ is missing" in (tmp_path / "3/class.html").read_text("utf-8")
    assert len(rows_of(tmp_path / "3/canvas.csv")) == 1


def test_no_student_reads_anothers_files_or_the_grades(toy):
    toy.write_marks("ada,report.content,20")
    targets = {"peer": toy.download / "ada/work.py", "marks": toy.out / "marks.csv"}
    toy.hand_in(
        ada=work(), **{key: work(first=f"open({str(path)!r}).read()") for key, path in targets.items()}
    )
    toy.command("--quick")
    assert [row["answer.double"] for row in toy.grades().values()] == ["60", "0", "0"]
    assert "Worth a look" in toy.page()


@pytest.mark.parametrize("how", [pytest.param("Ctrl-C", marks=pytest.mark.slow), "kill"])
def test_a_stopped_run_leaves_no_process_and_goes_on(toy, how):
    toy.hand_in(a=work(), b=work(first=SLEEP.format(60)), c=work(first=SLEEP.format(61)))
    write_folder(toy.course, {"course.toml": "[toy.limits]\ncall_seconds = 100"})
    with started(toy, "--quick", "--jobs", 2) as run:
        await_a_result(run)
        children = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT) if how == "Ctrl-C" else run.kill()
        assert run.wait() == (130 if how == "Ctrl-C" else -9)
        assert_all_end(children)
        assert "Traceback" not in run.stderr.read()
    toy.hand_in(b=work(0.1), c=work(0.2))
    assert "Graded 2 of 3" in toy.command("--quick")


def test_a_job_that_dies_costs_one_submission_a_retry(toy):
    dying = "    import os\n    if trial.submission.name in 'ab': os._exit(1)\n    number ="
    write_folder(toy.course, {"assignments/toy/rubric.py": edited(RUBRIC, ("    number =", dying))})
    toy.hand_in(**{key: work(index / 10) for index, key in enumerate("abcd")})
    toy.command("--quick", "--jobs", 2, status=3)
    assert [row["status"] for row in toy.grades().values()] == [*["grader error"] * 2, *["not all run"] * 2]


@pytest.mark.slow
def test_practice_data_only_when_asked_and_new_data_regrades(toy):
    using = ('    return Passed("", ', '    trial.source("mnist")\n    return Passed("", ')
    write_folder(toy.course, {"assignments/toy/rubric.py": edited(RUBRIC, using)})
    toy.hand_in(ada=work())
    data = shutil.copytree(locate("mnist", None).folder, toy.home / "data")
    assert "--practice" in toy.command("--data", data, status=2)
    toy.command("--data", data, "--practice")
    assert toy.grades()["ada"]["status"] == "practice data"
    (data / PRACTICE_NOTICE).unlink()
    assert "Graded 1 of 1" in toy.command("--data", data)
    assert "Graded 0 of 1" in toy.command("--data", data.rename(toy.home / "moved"))
    assert toy.grades()["ada"]["extra.rank"] == "20"


@pytest.mark.slow
def test_jobs_that_are_spawned_as_on_macos_and_windows(toy, monkeypatch):
    monkeypatch.setattr(pool, "FORKS", False)
    course = Course.open(toy.course, 1)
    tasks = (Task(double, {"work.py": work(double=double).encode()}) for double in ("x + x", "x * x"))
    outcomes = pool.Pool(course, GradingOptions("toy", course.secret, quick=True), 1, []).grade(tasks)
    assert {key: outcome.result.score for key, outcome in outcomes} == {"x + x": 60, "x * x": 0}


def test_two_runs_cannot_share_a_folder(toy):
    toy.hand_in(ada=work())
    with (write_folder(toy.out, {"state/lock": ""}) / "state/lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "Another run" in toy.command("--quick", status=2)


def test_without_confinement_it_stops_unless_told():
    expect_confinement("none", unconfined=True)
    with pytest.raises(CannotGrade, match=r"Landlock.*--unconfined"):
        expect_confinement("none", unconfined=False)


@pytest.mark.parametrize(("cores", "memory", "room"), [(16, 64, 8), (16, 20, 2), (5, 64, 2), (1, 4, 1)])
def test_room_for_training(monkeypatch, cores, memory, room):
    monkeypatch.setattr(machine, "cores", lambda: list(range(cores)))
    monkeypatch.setattr(machine, "memory", lambda: memory * GB)
    assert machine.room_for(Limits(threads=2, memory=8 * GB)) == room


def marked_class(toy, size, seconds):
    """The grades of an undisturbed run, with a mark for every other student."""
    first = SLEEP.format(seconds)
    toy.hand_in(**{f"s{n:03}": work(n / size, "2 * x" if n % 3 else "x * x", first) for n in range(size)})
    toy.write_marks(*(f"s{n:03},report.content,{n % 21},Seen {n}" for n in range(0, size, 2)))
    # A search for the faulty line would sleep again with each try.
    settings = '[toy]\nfeedback = "verdict"\n[toy.limits]\ntraining_threads = 1\ntraining_memory_mb = 500'
    write_folder(toy.course, {"course.toml": settings})
    twin = Toy(toy.home)
    twin.out = shutil.copytree(toy.out, toy.home / "undisturbed")
    began = time.monotonic()
    twin.command()
    return twin, time.monotonic() - began


def outputs(toy):
    files = [*toy.out.glob("*.*"), *toy.out.glob("results/*"), *toy.out.glob("feedback/*")]
    return {str(path.relative_to(toy.out)): path.read_bytes() for path in files}


@pytest.mark.slow
def test_killed_at_twenty_random_moments(toy):
    twin, seconds = marked_class(toy, 120, 0.1)
    moments, kills = random.Random(0), 0
    while kills < 20:
        with started(toy) as run:
            time.sleep(moments.uniform(0, seconds / 6))
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL) if kills % 2 else run.kill()
                kills += 1
    toy.command()
    assert outputs(toy) == outputs(twin)
    assert len(toy.canvas()) == 60


@pytest.mark.slow
def test_dask_with_a_worker_killed_midway_equals_a_local_run(toy):
    distributed = pytest.importorskip("distributed")
    twin, _ = marked_class(toy, 40, 0.2)
    where = toy.home / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def dask(*words):
            line = [sys.executable, "-m", "dask", *words, *loopback, "--scheduler-file", where]
            process = stack.enter_context(subprocess.Popen(line, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with distributed.Client(scheduler_file=str(where), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        with started(toy, "--scheduler", address) as run:
            for _ in range(10):
                await_a_result(run)
            orphans = psutil.Process(workers[0].pid).children(recursive=True)
            workers[0].kill()
            assert run.wait(120) == 0, run.stderr.read()
        assert orphans
        assert_all_end([*orphans, *psutil.Process(workers[1].pid).children(recursive=True)])
    assert outputs(toy) == outputs(twin)
