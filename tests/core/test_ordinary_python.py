"""What works on a student's own machine works in a worker."""

import textwrap

import pytest

from grader.submission.unpack import read_files
from tests.assignments.two_layer_net.variants import DECAY, TEXTBOOK
from tests.core.work import NAME, graded, in_predict
from tests.support import edited, failed, grade, only, write_folder

MAPS = "assert list(pool.map(abs, [-1, -2])) == [1, 2]"
IDIOMS = {
    "a pool of threads": f"from multiprocessing.pool import ThreadPool\nwith ThreadPool(2) as pool: {MAPS}",
    "a pool for each core": f"import multiprocessing as m\nwith m.Pool() as pool: {MAPS}",
    "a fork server": f"import multiprocessing as m\nwith m.get_context('forkserver').Pool(1) as pool: {MAPS}",
    "futures": f"import concurrent.futures as f\nwith f.ProcessPoolExecutor(1) as pool: {MAPS}",
    "a manager": """
import multiprocessing as m
with m.Pool(1) as pool, m.Manager() as manager:
    shared = manager.list()
    pool.apply(shared.append, [7])
    assert list(shared) == [7]
""",
    "a lock": "import multiprocessing as m\nwith m.Lock(): pass",
    "/tmp": """
import os, pathlib
os.makedirs('/tmp/runs', exist_ok=True)
pathlib.Path('/tmp', 'runs', 'done').touch()
assert os.listdir('/tmp/runs') == ['done']
""",
    "an optional import": """
try:
    from numba import njit
except ImportError:
    njit = abs
assert njit(-1) == 1
""",
    "any error of an import": "try:\n    import scipy\nexcept Exception:\n    scipy = 0\nassert scipy == 0",
    "drawing": "import seaborn as sns\nsns.set_theme()\nsns.lineplot(x=[1], y=[2]).set_title('loss')",
    "saving a picture": "from PIL import Image\nImage.new('L', (2, 2)).save('a.png')",
    "saving arrays": "import scipy.io\nscipy.io.savemat('a', {})",
    "a logger that is not installed": "import tracker\nwith tracker.init() as run: print(f'{run.log():.2f}')",
    "memory use": "import psutil\nprint('%d MB' % (psutil.Process().memory_info().rss / 1e6))",
    "a notebook's progress bar": "from tqdm.notebook import trange\nassert sum(trange(3)) == 3",
}


@pytest.mark.parametrize("idiom", IDIOMS)
def test_in_a_function(quick, idiom):
    source = in_predict(f"if len(X) == 1:\n{textwrap.indent(IDIOMS[idiom], '    ')}")
    result = grade(quick, only(NAME, "predict"), {"neural_net.py": source})
    assert (result.score, failed(result), result.alerts) == (5, set(), ())


@pytest.mark.parametrize("idiom", IDIOMS)
def test_in_a_program(full, idiom):
    result = grade(full, only(NAME, "runtime"), {"redo.py": IDIOMS[idiom]})
    assert (result["runtime.redo"].status, failed(result), result.alerts) == ("passed", set(), ())


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import pandas\nreturn pandas.DataFrame(self.loss(X)).idxmax(axis=1)", "computes with pandas"),
        ("from PIL import Image\nX = np.array(Image.fromarray(X))", "computes with PIL"),
        ("import my_helpers\nX = X * my_helpers.SCALE", "No module named 'my_helpers'"),
        ("try:\n    import scipy\nexcept ImportError:\n    raise\nscipy.sum(X)", "computes with scipy"),
    ],
)
def test_no_answer_comes_from_a_library_that_is_withheld(quick, code, words):
    predicted = graded(quick, in_predict(code))["predict.labels"]
    assert predicted.score == 0 and words in predicted.message


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("from past.builtins import xrange\nlist(xrange(3))", "pending"),
        ("import importlib\nimportlib.import_module('fastprogress')", "pending"),
        ("np.save('/home/ada/weights.npy', X)", "pending"),
        ("np.save('C:/Users/ada/weights.npy', X)", "pending"),
        ("np.load('weights.npy')", "failed"),
        ("import os\nnp.load(os.path.abspath('weights.npy'))", "failed"),
    ],
)
def test_what_only_its_authors_machine_has_goes_to_a_person(quick, code, status):
    predicted = grade(quick, only(NAME, "predict"), {"neural_net.py": in_predict(code)})["predict.labels"]
    assert (predicted.status, predicted.score) == (status, 0)
    assert code.split("\n")[-1] in f"{predicted.message} {predicted.where}"


@pytest.mark.parametrize(
    "saving", ["pickle.dumps(self)", "assert copy.deepcopy(self).loss.__self__ is not self"]
)
@pytest.mark.parametrize("half", ["0.5", "1.0"])
def test_a_net_may_copy_itself_also_beside_a_stand_in(quick, saving, half):
    source = edited(TEXTBOOK, (DECAY, f"{DECAY}                {saving}\n"), ("0.5 * reg", f"{half} * reg"))
    assert failed(graded(quick, f"import copy, pickle\n{source}")) <= {"loss.penalty"}


def test_a_file_in_an_encoding_that_it_declares(quick):
    source = f"# coding: latin-1\nassert len('é') == 1\nMÅL = 1\n{in_predict('MÅL')}".encode("latin-1")
    assert graded(quick, source).score == 60


def test_a_package_called_dataset_and_hidden_settings_are_kept_if_they_are_used(full, tmp_path):
    redo = "from dataset.sizes import ROWS\nassert open('.settings.json').read() == str(ROWS)"
    used = {"redo.py": redo, "dataset/sizes.py": "ROWS = 5", ".settings.json": "5"}
    files = read_files(
        write_folder(tmp_path, {**used, ".env": "hush", "dataset/labels.txt": "1", ".git/a": ""})
    )
    assert files.keys() == used.keys()
    assert grade(full, only(NAME, "runtime"), files)["runtime.redo"].status == "passed"
