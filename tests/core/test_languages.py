"""Small real programs: each gives a test image the class whose mean training image is nearest."""

import shutil

import numpy as np
import pytest

from grader import paths
from grader.assignments import recognise
from tests.support import grade

C = r"""
#include <stdio.h>
static unsigned char row[3073];
static double mean[10][3072], count[10];
static FILE *batch(const char *folder, const char *name) {
    char path[999];
    snprintf(path, sizeof path, "%s/cifar-10-batches-bin/%s.bin", folder, name);
    return fopen(path, "rb");
}
int main(int argc, char **argv) {
    FILE *in = batch(argv[1], "data_batch_1"), *out = fopen("predictions.csv", "w");
    if (fopen(REFERENCE, "r")) return 9;
    while (fread(row, 3073, 1, in)) {
        count[row[0]]++;
        for (int i = 0; i < 3072; i++) mean[row[0]][i] += (row[i + 1] - mean[row[0]][i]) / count[row[0]];
    }
    in = batch(argv[1], "test_batch");
    fprintf(out, "Id,Prediction\n");
    for (int id = 0; fread(row, 3073, 1, in); id++) {
        int best = 0;
        double least = 1e30;
        for (int c = 0; c < 10; c++) {
            double d = 0;
            for (int i = 0; i < 3072; i++) d += (row[i + 1] - mean[c][i]) * (row[i + 1] - mean[c][i]);
            if (d < least) least = d, best = c;
        }
        fprintf(out, "%d,%d\n", id, best);
    }
}
""".replace("REFERENCE", f'"{paths.REFERENCE}/two_layer_net/redo.py"')
JAVA = """
import java.nio.file.*;
public class Redo {
    public static void main(String[] args) throws Exception {
        byte[] train = Files.readAllBytes(Path.of(args[0], "cifar-10-batches-bin", "data_batch_1.bin"));
        byte[] test = Files.readAllBytes(Path.of(args[0], "cifar-10-batches-bin", "test_batch.bin"));
        double[][] mean = new double[10][3073];
        for (int at = 0; at < train.length; at += 3073) {
            double[] m = mean[train[at]];
            m[0]++;
            for (int i = 1; i < 3073; i++) m[i] += ((train[at + i] & 255) - m[i]) / m[0];
        }
        StringBuilder out = new StringBuilder("Id,Prediction\\n");
        for (int id = 0; id < 10000; id++) {
            int best = 0;
            double least = 1e30;
            for (int c = 0; c < 10; c++) {
                double d = 0;
                for (int i = 1; i < 3073; i++) d += Math.pow((test[id * 3073 + i] & 255) - mean[c][i], 2);
                if (d < least) { least = d; best = c; }
            }
            out.append(id + "," + best + "\\n");
        }
        Files.writeString(Path.of("predictions.csv"), out);
    }
}
"""
MATLAB = """
function redo(folder)
  train = load([folder '/cifar-10-batches-mat/data_batch_1.mat']);
  test = load([folder '/cifar-10-batches-mat/test_batch.mat']);
  member = single(train.labels == 0:9);
  means = member' * single(train.data) ./ sum(member)';
  [~, best] = max(single(test.data) * means' - sum(means .^ 2, 2)' / 2, [], 2);
  file = fopen('predictions.csv', 'w');
  fprintf(file, 'Id,Prediction\\n');
  fprintf(file, '%d,%d\\n', [0:9999; best' - 1]);
  fclose(file);
end
"""
IN_C = {"mp1/redo.c": C, "mp1/Makefile": "redo: redo.c\n\tgcc -O2 -o redo redo.c\n", "mp1/redo": "stale"}
IN_CPP = {"redo.cpp": C, "Makefile": "redo: redo.cpp\n\tg++ -O2 -o redo redo.cpp\n"}
IN_JAVA = {
    "Redo.java": JAVA,
    "Makefile": "redo.jar:\n\tjavac Redo.java\n\tjar cfe redo.jar Redo Redo.class\n",
}


def in_numpy(grader):
    view = grader.views.view(grader.views.source("cifar10"), "binary")
    train, test = (
        np.fromfile(view.folder / f"cifar-10-batches-bin/{name}.bin", np.uint8).reshape(-1, 3073)
        for name in ("data_batch_1", "test_batch")
    )
    means = np.array([train[train[:, 0] == label, 1:].mean(axis=0) for label in range(10)], np.float32)
    nearest = (test[:, 1:] @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
    return (nearest == view.held_out.labels)[view.held_out.splits["test"]].mean()


def needs(tool, *marks):
    return [pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}"), *marks]


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(IN_C, id="C", marks=needs("gcc")),
        pytest.param(IN_CPP, id="C++", marks=needs("g++", pytest.mark.slow)),
        pytest.param(IN_JAVA, id="Java", marks=needs("javac", pytest.mark.slow)),
        pytest.param({"redo.m": MATLAB}, id="MATLAB", marks=needs("octave-cli", pytest.mark.slow)),
    ],
)
def test_a_program_is_built_run_and_measured_and_its_correctness_left_to_a_person(full, files):
    assert recognise({name: text.encode() for name, text in files.items()}) == "two_layer_net"
    result = grade(full, "two_layer_net", files)
    assert result["runtime.redo"].status == "passed", result.output
    assert result["accuracy.test"].measured == pytest.approx(in_numpy(full), abs=1e-3)
    assert sum(c.max_score for c in result.checks if c.status == "pending" and not c.is_extra) == 60


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_a_build_that_fails_shows_the_compilers_line(full):
    check = grade(full, "two_layer_net", {**IN_C, "mp1/redo.c": "int main() { oops }"})["accuracy.test"]
    assert check.status == "failed" and "`make` failed" in check.message and "redo.c:1" in check.where


def test_a_missing_toolchain_is_no_zero(full, monkeypatch):
    monkeypatch.setenv("PATH", "")
    check = grade(full, "two_layer_net", IN_JAVA)["accuracy.test"]
    assert check.status == "not_run" and "javac" in check.message
