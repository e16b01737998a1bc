import tracemalloc

import pytest

from grader.classroom.enrolment import enrol
from grader.classroom.people import Person
from grader.classroom.roster import read_roster
from grader.errors import InputError
from tests.classroom.toy import rows_of, work
from tests.support import write_folder

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Toy (55)
,,,,,Manual Posting
    Points Possible,,,,,100.00
"Lovelace, Ada",11,001,ada,A,
"Li, Wei",12,002,wli,A,
"Li, Wei",13,003,wli2,B,
"Student, Test",99,,abc123,A,
"""
PLAIN = "Name,Student ID,Login\r\nZoë Müller,001,zm\r\nJosé Núñez,002,jn\r\n"


def whose(grades):
    return sorted((row["name"], row["submission"]) for row in grades.values())


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("cp1252"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        f"sep=;\nClass list\n\n{PLAIN.replace(',', ';')};;\n".encode(),
        PLAIN.replace("\r\n", "\r").replace(",", " , ").encode(),
        (PLAIN + PLAIN).encode(),
        PLAIN.replace("001", "001.0").encode(),
        "LOGIN,first_name,last_name,SID\nzm,Zoë,Müller,001\njn,José,Núñez,'002".encode(),
    ],
)
def test_as_people_save_it(content):
    assert read_roster("r.csv", content).people == [
        Person("Zoë Müller", "001", "zm"),
        Person("José Núñez", "002", "jn"),
    ]


def test_utf8_is_never_taken_for_a_code_page():
    assert read_roster("r.csv", "name\r\nplain\r\ntrès bien €5".encode()).people[-1].name == "très bien €5"


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"PK\x03\x04\x14\x00 a workbook", "Save it as CSV"),
        (PLAIN.encode("utf-16-le"), "Save it as CSV UTF-8"),
        ("name\n山田\u3000太郎\n佐藤\u3000花子".encode("shift_jis"), "Save it as CSV UTF-8"),
        (b"", "is empty"),
        (b"colour,size\nred,1\n", "no header row"),
        (b"name\n", "no students"),
        pytest.param(b"name" + b"\n" * 200_001, "200,000 rows", id="rows"),
        pytest.param(b"name" + b"," * 5_000, "5,000 columns", id="columns"),
        (b"name,id\nAda,1\nBo,1\n", "row 3: 1 is also in row 2"),
        (b"name,id\nAda,1.23457E+11\n", "row 2: a spreadsheet has rounded"),
        (b"name,id\nLovelace, Ada,1\n", "row 2: it has more cells"),
        (b'name,id\n"Ada,1\nBo,2\n', "row 2: check its quotation marks"),
    ],
)
def test_a_bad_roster_is_refused_by_row(content, says):
    with pytest.raises(InputError, match=says):
        read_roster("r.csv", content)


def test_canvas_ids_tell_namesakes_apart_and_reach_the_import_file(toy):
    write_folder(toy.download, {"liwei_13_5_work.py": work(), "lovelaceada_77_6_work.py": work()})
    toy.write_marks("wli2,report.content,20", "lovelaceada_77,total,EX", "001,total,0")
    grades = toy.settle(CANVAS)
    assert {key: row["status"] for key, row in grades.items()} == {
        "ada": "final",
        "liwei_13": "final",
        "lovelaceada_77": "excused",
        "wli": "missing",
    }
    assert [list(row.values()) for row in rows_of(toy.out / "canvas.csv")] == [
        ["Points Possible", "", "", "", "", "100"],
        ["Lovelace, Ada", "11", "001", "ada", "A", "0"],
        ["Li, Wei", "13", "003", "wli2", "B", "120"],
    ]
    assert (
        (toy.out / "canvas.csv").read_text().startswith("Student,ID,SIS User ID,SIS Login ID,Section,Toy\n")
    )


def test_another_systems_id_is_never_written_as_canvas_id(toy):
    toy.hand_in(ada=work())
    toy.write_marks("ada,total,50")
    toy.settle("name,id,login\nAda Lovelace,12,ada")
    row = rows_of(toy.out / "canvas.csv")[1]
    assert (row["ID"], row["SIS User ID"]) == ("", "12")


def test_names_in_folders_and_platforms_are_found(toy):
    toy.hand_in(**dict.fromkeys(["jane-doe", "ada+bob (1)", "Muller_Zoe", "राम शर्मा"], work()))
    write_folder(
        toy.download, {"onealsean_8_9_work.py": work(), "Cy Fox_4_assignsubmission_file_work.py": work()}
    )
    roster = (
        "name,id,username\nJane,1,jane\nJ. Doe,2,jane-doe\nAda,3,ada\nBob,4,bob\nZoë Müller,5,\n"
        "Sean O'Neal,6,\nCy Fox,7,\nराम शर्मा,8,\nरमा शर्मा,9,"
    )
    assert whose(toy.settle(roster)) == [
        ("Ada", "ada+bob (1)"),
        ("Bob", "ada+bob (1)"),
        ("Cy Fox", "Cy Fox_4"),
        ("J. Doe", "jane-doe"),
        ("Jane", ""),
        ("Sean O'Neal", "onealsean_8"),
        ("Zoë Müller", "Muller_Zoe"),
        ("रमा शर्मा", ""),
        ("राम शर्मा", "राम शर्मा"),
    ]


def test_a_team_shares_a_submission_but_a_lab_group_does_not(toy):
    toy.hand_in(ada=work())
    assert whose(toy.settle("login,team\nada,1\nbo,1\ncy,2")) == [("ada", "ada"), ("bo", "ada"), ("cy", "")]
    assert whose(toy.settle("login,group\nada,1\nbo,1")) == [("ada", "ada"), ("bo", "")]


def test_two_submissions_of_one_student_wait_for_a_choice(toy):
    toy.hand_in(**{"ada": work(double="x * x"), "ada (1)": work()})
    toy.write_marks("ada,total,10", "ada (1),report.content,20")
    assert {row["status"] for row in toy.settle("login\nada").values()} == {"author in doubt"}
    assert toy.canvas() == {}
    assert "has 2 submissions" in toy.page()
    toy.settle("login,submission\nada,ada (1)")
    assert toy.canvas() == {"ada": "120"}


def test_a_name_of_very_many_words():
    tracemalloc.start()
    try:
        enrol([], [Person(" ".join(map(str, range(3_000))))])
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_an_ambiguous_name_is_nobodys(toy):
    toy.hand_in(**{"Wei Li": work()})
    statuses = [row["status"] for row in toy.settle(CANVAS).values()]
    assert sorted(statuses) == ["author in doubt", *["missing"] * 3]
