"""What a class folder remembers, also from format 1."""

import json
import shutil

import pytest

from grader.errors import InputError
from grader.secret import course_secret
from grader.submission.arrange import Submission
from tests.classroom.toy import rows_of, with_check, work
from tests.support import write_folder


def test_a_rerun_needs_no_option_again(plain):
    plain.configure("report.content = 10")
    plain.write_marks("ada,report.content,10/10", "ada,days late,1")
    options = ("--canvas-column", "HW (7)", "--late-penalty", 10, "--data", plain.home)
    before = plain.settle("login,id\nada,1\nbo,2\ncy,3", *options), (plain.out / "canvas.csv").read_text()
    assert "ada,,1,ada,,81" in before[1]
    (plain.home / "roster.csv").unlink()
    assert (plain.settle(bare=True), (plain.out / "canvas.csv").read_text()) == before
    assert plain.graded == [] and "setting removed" not in plain.run("history", plain.out)
    assert "cy" not in plain.settle(None, "--forget", "roster", bare=True)


def test_a_lost_or_other_secret_stops_the_run_until_it_is_confirmed(toy):
    toy.hand_in(ada=work())
    toy.write_marks("ada,report.content,10")
    toy.settle(None, "--course", toy.course, bare=True)
    (toy.course / "secret").unlink()
    with pytest.raises(InputError, match=r"secret is missing.*--new-secret"):
        toy.settle(bare=True)
    assert not (toy.course / "secret").exists()
    with pytest.raises(InputError, match="--seed 2 is another"):
        toy.settle(None, "--seed", 2, bare=True)
    assert toy.canvas() == {"ada": "110"}

    def fail(_, result):
        return with_check(result, "answer.double", status="failed", score=0)

    toy.settle(None, "--new-secret", bare=True, change=fail)
    assert "ada: 110 / 100 → 50 / 100. It was graded again" in toy.said
    toy.settle(bare=True)


def test_the_roster_is_never_written_over(plain):
    roster = write_folder(plain.out, {"moodle.csv": "login\nada"}) / "moodle.csv"
    with pytest.raises(InputError, match="cannot be the roster"):
        plain.settle(None, "--roster", roster)
    assert roster.exists()


ROSTER = "Student,ID,SIS Login ID\nAda Ash,1,aa\nBo Birch,2,bb\nCy Cedar,3,cc\nDi Dogwood,4,dd\n"


@pytest.fixture
def format_1(toy):
    """With only the fields that matter here."""
    toy.configure()
    sources = {"ashada_LATE_1_11": work(0.1), "birchbo_2_12": work(0.2), "cedarcy_3_13": work(0.3)}
    write_folder(toy.download, {f"{name}_work.py": source for name, source in sources.items()})
    ada, bo, _ = (f"v{Submission('', {'work.py': text.encode()}).digest[:8]}" for text in sources.values())
    checks = [{"id": "report.content", "score": 15, "max_score": 20}]
    result = {
        "title": "Toy",
        "secret_fingerprint": course_secret(toy.course, 1).fingerprint,
        "checks": checks,
        "max_score": 100,
    }
    files = {
        "state/class.json": json.dumps({"format": 1, "assignment": "toy"}),
        "state/late.json": json.dumps({"format": 1, "percent_a_day": 10.0, "due": None}),
        "state/lock": "",
        "results/ashada_1.json": json.dumps(result),
        "canvas.csv": "Student,ID,SIS User ID,SIS Login ID,Section,HW (7)\r\n",
        "grades.csv": "\ufeffstudent,name,id,submission,status,score,max_score,late_penalty,report.content\n"
        "ashada_1,Ada Ash,1,ashada_1,final,75,100,20,15\nbirchbo_2,Bo Birch,2,birchbo_2,final,90,100,0,10\n"
        "cedarcy_3,Cy Cedar,3,cedarcy_3,pending,85,100,0,\ndd,Di Dogwood,4,,excused,,100,0,\n",
        "marks.csv": "\ufeffstudent,name,item,out of,mark,comment,look at,version,mine\n"
        f"ashada_1,Ada Ash,report.content,20,15,Label the axes,,{ada},x\nashada_1,,days late,,2,,,{ada},\n"
        f"birchbo_2,Bo Birch,report.content,20,10,,,{bo},\ncedarcy_3,Cy Cedar,report.content,20,5,,,v0ld,\n"
        "dd,Di Dogwood,total,100,EX,,,none,\n",
    }
    write_folder(toy.out, files)
    return toy


def test_format_1_opens_whole(format_1):
    outcomes = {"ashada_1": "75", "birchbo_2": "90", "cedarcy_3": "pending", "dd": "excused"}
    assert format_1.outcomes(ROSTER) == format_1.outcomes(bare=True) == outcomes
    assert format_1.changes() == [] and "Label the axes" in format_1.page("ashada_1")
    assert "HW (7)" in rows_of(format_1.out / "canvas.csv")[0]
    assert [(row["mark"], row["mine"]) for row in format_1.sheet()[:2]] == [("15", "x"), ("2", "")]


def test_the_history_of_format_1_can_be_read_before_any_run(format_1):
    assert "75 / 100" in format_1.run("history", format_1.out, "ashada_1")


def test_format_1_guards_its_secret_and_roster_and_lists_its_changes(format_1):
    with pytest.raises(InputError, match="--new-secret"):
        format_1.settle(ROSTER, "--seed", 2)
    with pytest.raises(InputError, match="graded with a roster"):
        format_1.settle()
    shutil.move(format_1.download / "birchbo_2_12_work.py", format_1.download / "beechbo_2_12_work.py")
    format_1.configure("report.content = 40")
    format_1.settle(ROSTER.replace("Birch", "Beech"))
    assert format_1.changes() == [
        ("ashada_1", "75 / 100", "86 / 120"),
        ("beechbo_2", "90 / 100", "100 / 120"),
    ]
