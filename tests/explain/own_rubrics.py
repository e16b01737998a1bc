"""Small assignments with no diagnosis code, as an instructor would write them."""

import contextlib

from grader.authoring import Rubric, expect_same_answer
from grader.grading import Grader
from tests.explain.probes import part
from tests.support import edited, grade, write_folder

SOFTMAX = """\
import numpy as np

def both(x, w, b):
    scores = x @ w + b
    exponentials = np.exp(scores)
    totals = exponentials.sum(axis=1, keepdims=True)
    probabilities = exponentials / totals
    spread = np.sqrt(scores.var(axis=0) + 0.5)
    return {"probabilities": probabilities, "spread": spread}
"""
WINDOWS = """\
import numpy as np

def spread(x, w, b):
    size, step = 3, 2
    out = np.zeros(len(x) * step + size)
    for index in range(len(x)):
        start = index * step
        out[start : start + size] += x[index, :size]
    return out
"""
POOLING = """\
import numpy as np

def pool(x, w, b):
    x, height, width = 1e6 * (x - 5), 3, 2
    rows, columns = len(x) - height + 1, len(x.T) - width + 1
    out = np.zeros((rows, columns))
    for i, j in np.ndindex(out.shape):
        best = -np.inf
        for value in x[i : i + height, j : j + width].flat:
            best = max(best, value)
        out[i, j] = best
    return out
"""
SLIDING = """\
import numpy as np

def slide(x, w, b):
    height, width = x[:3, :2].shape
    rows, columns = (len(x) - height) // 2 + 1, len(x.T) - width + 1
    out, counts = np.zeros((rows, columns)), np.zeros(x.shape)
    for i in range(rows):
        for j in range(columns):
            top = 2 * i
            out[i, j] = np.sum(x[top : top + height, j : j + width] * w[:3, :2])
            counts[top : top + height, j : j + width] += out[i, j]
    return {"out": out, "counts": counts}
"""
ATTENTION = """\
import torch

def attend(x, w, b):
    queries = x @ w + b
    scores = queries @ (x @ w).T / queries.shape[1] ** 0.5
    weights = torch.softmax(scores, dim=1)
    return weights @ x
"""


def rubric_for(folder, source, function, keys=("",), probe=part, sizes=((7, 5, 4), (9, 6, 3)), **options):
    write_folder(folder, {"work.py": source})
    rubric = Rubric("own", "Own", files=("work.py",), folder=folder, **options)
    for key in keys:

        def judge(trial, key=key):
            rng = trial.rng()
            for rows, inputs, outputs in sizes:
                arrays = [rng.normal(size=shape) for shape in ((rows, inputs), (inputs, outputs), outputs)]
                verdict = expect_same_answer(trial, probe, function, key, *arrays)
            return verdict

        rubric.check(f"value.{key or function}", 5)(judge)
    return rubric


def graded(quick, rubric, source, *edits, wrap=lambda text: {"work.py": text}):
    with contextlib.closing(Grader(quick.sandbox, quick.secret, quick=True)) as grader:
        result = grade(grader, rubric, wrap(edited(source, *edits)))
    assert result.exit_status != 3
    return result


def lines_of(result):
    return sorted({line.line for check in result.checks for line in check.lines})


def said(result):
    return "\n".join(check.diagnosis or "" for check in result.checks)
