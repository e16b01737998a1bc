import base64
import io

import numpy as np
import pytest
from PIL import Image

from grader.assignment import Ranking
from grader.audit.verify import flaws
from grader.classroom.ranking import Standings
from grader.data import labelled_files, own
from grader.errors import InputError
from grader.reports import html
from grader.result import Result
from tests.own.courses import example, own_rubric
from tests.support import edited, grade, write_folder

CLEAN = "size,kind,price\n1.5,flat,3\n2.5,house,5\n"
X = np.random.default_rng(0).normal(size=(80, 2))
HOUSES = "a,b,price\n" + "".join(f"{a},{b},{3 * a + 0.1 * b}\n" for a, b in X)
MANIFEST = {"datasets/houses.toml": 'file = "houses.csv"\nlabel = "price"', "datasets/houses.csv": HOUSES}
PROGRAM = """import numpy as np
train, test = (np.loadtxt(f"dataset/{name}.csv", delimiter=",", skiprows=1) for name in ("train", "test"))
assert test.shape == (24, 2) and not np.isin(test[:, 0], train[:, 0]).any()
open("predictions.csv", "w").write("".join(f"{row},{GUESS}\\n" for row, (a, b) in enumerate(test)))
"""


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "size;kind;PRICE;\n1,5;flat;3;\n;;;\n2,5; house;5;\n",
        "Prices in 2020\n\n" + CLEAN.replace(",", "\t") + "\n\n",
    ],
)
def test_a_csv_file_as_people_save_it_gives_the_clean_files_rows(tmp_path, text):
    path = write_folder(tmp_path, {"a.csv": text}) / "a.csv"
    assert labelled_files.read(path, "price").as_bytes().decode() == CLEAN


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"houses.csv": HOUSES.replace("price", "cost")}, "no header has the column 'price'"),
        ({"houses.csv": HOUSES + "1,2\n"}, "line 82 has 2 cells"),
        ({"houses.csv": HOUSES + "1,2,\n"}, "line 82 has no price"),
        ({"houses.csv": HOUSES.replace("b", "a")}, "the same name"),
        ({"houses.csv": HOUSES.encode("utf-16")}, "not UTF-8"),
        ({"houses.csv": CLEAN}, "at least 10 hidden rows"),
        ({"houses.toml": 'file = "homes.csv"\nlabel = "price"'}, "homes.csv, which is not a file"),
        ({"houses.toml": 'file = "houses.csv"\nlabel = "price"\nhidden = 30'}, "a share of the rows"),
        ({"houses.toml": 'file = "houses.csv"\nlabels = "price"'}, "labels is not a setting"),
    ],
)
def test_a_data_set_that_cannot_be_used_says_why(tmp_path, files, cause):
    folder = write_folder(write_folder(tmp_path, MANIFEST) / "datasets", files)
    with pytest.raises(InputError, match=cause):
        own.find(folder, "houses").split(np.random.default_rng(0))


@pytest.mark.parametrize(("file", "label"), [("d.npy", "-1"), ("d.npz", "y")])
def test_numpy_files_are_shown_without_their_hidden_labels(tmp_path, file, label):
    np.save(tmp_path / "d.npy", np.column_stack([X, X[:, 0] > 0]))
    np.savez(tmp_path / "d.npz", x=X, y=X[:, 0] > 0)
    data = own.find(write_folder(tmp_path, {"d.toml": f'file = "{file}"\nlabel = "{label}"'}), "d")
    held_out = data.write_view(tmp_path, np.random.default_rng(0))
    test = np.load(tmp_path / f"test{file[1:]}")
    features = test if file == "d.npy" else np.concatenate(list(test.values()))
    assert features.shape == (24, 2) and np.array_equal(held_out.labels, features[:, 0] > 0)


def test_students_get_no_hidden_row(tmp_path):
    data = own.find(write_folder(tmp_path, MANIFEST) / "datasets", "houses")
    view, public = data.for_students(np.random.default_rng(0))
    published = b"".join((*view.values(), *public.values())).decode()
    hidden = data.split(np.random.default_rng(0))[1]
    assert len(hidden.labels) == 24 and not any(cell in published for cell in hidden.columns["a"])


@pytest.mark.parametrize(
    ("guess", "status"), [("3 * a", "passed"), ("a", "failed"), ("3 * a + 0.1 * b", "pending")]
)
def test_an_error_is_measured_on_hidden_labels(grader, tmp_path, guess, status):
    checks = 'rubric.add(Program("work.py", "houses").error("error.test", "test", 5, below=0.5, floor=0.01))'
    result = grade(
        grader, own_rubric(tmp_path, checks, "", **MANIFEST), {"work.py": PROGRAM.replace("GUESS", guess)}
    )
    assert (result["error.test"].status, result.data) == (status, "real") and result[
        "error.test"
    ].measured is not None


@pytest.mark.parametrize(("ceiling", "status"), [(None, "pending"), (1, "passed")])
def test_a_perfect_accuracy_goes_to_a_person_unless_it_is_within_a_ceiling(grader, tmp_path, ceiling, status):
    signs = "a,b,price\n" + "".join(f"{a},{b},{int(a > 0)}\n" for a, b in X)
    checks = f'rubric.add(Program("work.py", "houses", {ceiling}).accuracy("accuracy.test", "test", 5, 0.8))'
    rubric = own_rubric(tmp_path, checks, "", **MANIFEST | {"datasets/houses.csv": signs})
    check = grade(grader, rubric, {"work.py": PROGRAM.replace("GUESS", "int(a > 0)")})["accuracy.test"]
    assert (check.status, check.measured) == (status, 1)


def test_the_lowest_error_can_rank_first():
    standings = Standings(Ranking("error.test", lowest_first=True), [0.5, 0.2, 0.9], [])
    assert [standings.rank(value) for value in standings.values] == [2, 1, 3]


def test_a_notebook_is_scored_on_named_classes_and_its_marker_gets_its_answer_and_picture(grader, tmp_path):
    rubric, right = example(tmp_path, "kmeans")
    result = grade(
        grader, rubric, {"kmeans.ipynb": edited(right, ("Proline varies", "<b>Proline</b> < 2000 varies"))}
    )
    assert (
        result.score == 80
        and result["figure.clusters"].status == result["report.scaling"].status == "pending"
    )
    shown = {exhibit.kind: exhibit.data for exhibit in result.exhibits}
    picture = Image.open(io.BytesIO(base64.b64decode(shown["picture"]["png"])))
    assert shown["confusion"]["classes"] == ["A", "B", "C"] and len(picture.getcolors(10**6)) > 50
    page = html.render(Result.from_json(result.to_json()))
    assert "&lt; 2000 varies" in page and shown["picture"]["png"] in page and "<b>Proline" not in page


def test_a_cell_that_stops_before_the_predictions_is_shown_to_its_student_and_by_verify(grader, tmp_path):
    rubric, right = example(tmp_path, "kmeans")
    rubric.checks = [check for check in rubric.checks if check.group == "accuracy"]
    broken = edited(right, ("pd.Series(unknown)", "pd.Series(unkown)"))
    check = grade(grader, rubric, {"kmeans.ipynb": broken})["accuracy.test"]
    assert check.status == "failed" and "NameError" in check.message and "cell 8, line 9" in check.where
    write_folder(rubric.reference, {"kmeans.ipynb": edited(right, ("predictions.csv", "answers.csv"))})
    assert "does not pass accuracy.test" in next(flaws(grader, rubric))
