"""Part 2, handed in as Caffe's files."""

from dataclasses import replace

import pytest

from grader import paths
from grader.assignments import load_rubric
from grader.selfcheck import pack
from grader.submission.unpack import read_files
from tests.assignments.rewriting import rewritten
from tests.support import edited, failed, grade, only, reference_files

NAME = "mnist_backprop"
NET, SOLVER = "net.prototxt", "solver.prototxt"
REFERENCE, TEMPLATE = reference_files(NAME), read_files(paths.TEMPLATES / NAME)
CAFFE = read_files(paths.ROOT / "examples" / NAME / "caffe")
PART2 = only(NAME, "api.lenet", "api.learning_rate", "api.solver_step", "lenet")


def changed(file, old, new):
    """At its first place."""
    assert old.encode() in CAFFE[file]
    return CAFFE | {file: CAFFE[file].replace(old.encode(), new.encode(), 1)}


def pending(result):
    return {check.id for check in result.checks if check.status == "pending"}


@pytest.mark.parametrize(
    "others",
    [{}, TEMPLATE, {"lenet.py": "import caffe\n\ndef lenet(lmdb):\n    return caffe.NetSpec()\n"}],
    ids=["alone", "beside the template", "beside the program that wrote them"],
)
def test_they_earn_all_of_lenets_points(quick, others):
    result = grade(quick, PART2, others | CAFFE)
    assert (result.score, failed(result), pending(result)) == (18, set(), set())


@pytest.mark.parametrize(
    ("file", "old", "new", "costs", "line", "says"),
    [
        (NET, "num_output: 50 ", "num_output: 64 ", "layers", 26, "num_output is 64. It should be 50."),
        (NET, " stride: 2", "", "layers", 21, "stride is left out, which means 1×1. It should be 2×2."),
        (NET, "TEST }\n  transform_param { scale: 0.00390625 }", "TEST }", "layers", 8, "scale is left out"),
        (NET, '"ReLU"', '"TanH"', "layers", 37, "The layer after `hidden` is TanH. It should be ReLU."),
        (NET, '"hidden" top: "hidden"', '"hidden" top: "unused"', "layers", 39, "It should be ReLU."),
        (NET, '"xavier"', '"gaussian"', "init", 17, "type is gaussian"),
        (NET, " param { lr_mult: 2 }", "", "solver", 14, "lr_mult is left out"),
        (SOLVER, "0.75", "0.5", "learning_rate", 8, "power is 0.5"),
        (SOLVER, "momentum: 0.9", 'momentum: 0.9 type: "Adam"', "solver", 10, "type is Adam"),
    ],
)
def test_a_wrong_setting_costs_one_check_and_is_shown(quick, file, old, new, costs, line, says):
    result = grade(quick, PART2, changed(file, old, new))
    check = result[f"lenet.{costs}"]
    assert failed(result) == {check.id}
    assert says in check.message and check.where.startswith(f"{file}, line {line}\n")


def test_a_malformed_solver_leaves_the_net_its_points(quick):
    result = grade(quick, PART2, changed(SOLVER, "gamma:", "gamma"))
    assert result.score == 10 and f"{SOLVER}, line 7" in result["api.learning_rate"].message


@pytest.mark.parametrize(
    ("files", "undecided"),
    [
        (changed(NET, '"ReLU"', '"PReLU"'), "layers init solver"),
        (changed(SOLVER, '"inv"', '"cosine"'), "learning_rate solver"),
        ({SOLVER: CAFFE[SOLVER]}, "layers init solver"),
        ({NET: CAFFE[NET]}, "learning_rate solver"),
    ],
)
def test_what_the_grader_lacks_goes_to_a_person(quick, files, undecided):
    result = grade(quick, PART2, files)
    assert not failed(result) and pending(result) == {f"lenet.{name}" for name in undecided.split()}


def test_experiments_beside_lenet_cost_nothing(quick):
    others = {"a.prototxt": changed(SOLVER, "0.9", "0.5")[SOLVER], "b.prototxt": b"max_iter: {"}
    assert grade(quick, PART2, CAFFE | others).score == 18


PUBLIC_NET = CAFFE[NET].replace(b'"hidden"', b'"ip1"').replace(b'"scores"', b'"ip2"')
PUBLIC_SOLVER = CAFFE[SOLVER] + b"test_iter: 100 test_interval: 500 display: 100 snapshot: 5000"


@pytest.mark.parametrize("copied", [{NET: PUBLIC_NET}, {SOLVER: PUBLIC_SOLVER}], ids=["net", "solver"])
def test_a_copy_of_the_public_example_goes_to_a_person(quick, copied):
    result = grade(quick, PART2, CAFFE | copied)
    assert (result.score, failed(result), len(pending(result))) == (0, set(), 4)
    assert "public example" in result["lenet.layers"].message


def test_the_public_example_beside_files_of_ones_own_costs_nothing(quick):
    assert grade(quick, PART2, CAFFE | {"a.prototxt": PUBLIC_SOLVER}).score == 18


@pytest.mark.parametrize(
    ("beside", "status"), [(CAFFE, "pending"), (changed(SOLVER, "0.75", "0.5"), "failed"), ({}, "failed")]
)
def test_a_mistake_in_lenet_py_costs_points_unless_the_prototxt_files_are_right(quick, beside, status):
    files = rewritten(REFERENCE, {"lenet.py:learning_rate": "return 0.01"}) | beside
    assert grade(quick, only(NAME, "lenet.learning_rate"), files)["lenet.learning_rate"].status == status


def test_python_that_drives_caffe_goes_to_a_person(quick):
    result = grade(
        quick, PART2, {"lenet.py": "import caffe\n\ndef lenet(lmdb, size):\n    caffe.NetSpec()\n"}
    )
    assert not failed(result) and "lenet.layers" in pending(result)


def test_a_part_left_blank_in_python_may_be_in_them_and_goes_to_a_person(quick):
    files = rewritten(REFERENCE, {"lenet.py:learning_rate": "raise NotImplementedError"}) | CAFFE
    assert pending(grade(quick, only(NAME, "lenet.learning_rate"), files)) == {"lenet.learning_rate"}


@pytest.mark.parametrize("line", ["import {}", "import importlib; importlib.import_module('{}')"])
def test_lenet_py_cannot_import_the_caffe_code(quick, line):
    if quick.sandbox.confinement == "none":
        pytest.skip("this machine offers no confinement")

    def score(module):
        files = rewritten(REFERENCE, {"lenet.py:lenet": f"{line.format(module)}\nreturn convnet(images)"})
        return grade(quick, only(NAME, "lenet.init", feedback="verdict"), files).score

    assert (score("math"), score("grader.assignments.mnist_backprop.caffe.solvers")) == (2, 0)


def test_pack_takes_them_for_the_two_python_files():
    files = {name: REFERENCE[name] for name in ("network.py", "part1.py", "writeup.md")}
    assert len(pack.missing(files, load_rubric(NAME), {})) == 2
    assert pack.missing(files | CAFFE, load_rubric(NAME), {}) == []


def test_a_solver_that_the_grader_chose_among_several_costs_no_points(full):
    files, rubric = changed(SOLVER, "10000", "0"), only(NAME, "runtime.part2")
    assert failed(grade(full, rubric, files)) == {"runtime.part2"}
    other = {"other.prototxt": changed(SOLVER, "0.9", "0.5")[SOLVER]}
    assert pending(grade(full, rubric, files | other)) == {"runtime.part2"}


@pytest.mark.slow
def test_the_best_solver_is_trained_and_must_beat_part_1(full):
    fit = """
        start = network.init_weights([196, 10], np.random.default_rng(0))
        return network.train(start, *examples(train, [(0, 0)]), 1.0, 500, 32)[0]"""
    files = rewritten(REFERENCE, {"part1.py:fit": fit}) | CAFFE
    del files["lenet.py"], files["part2.py"]
    rubric = only(NAME, "runtime.part2", "accuracy.part2")

    def with_best(*edits):
        return grade(full, rubric, files | {"best.prototxt": edited(CAFFE[SOLVER], *edits)})

    result = with_best(("10000", "400"))
    assert result.score == 6 and "best.prototxt" in result["runtime.part2"].message
    assert failed(with_best(("10000", "2"))) == {"accuracy.part2"}
    copied = with_best(("10000", "400 test_interval: 500 display: 100 snapshot: 5000"))
    assert pending(copied) == {"accuracy.part2"} and copied["accuracy.part2"].measured > 0.8
    assert pending(with_best(("inv", "cosine"))) == {"runtime.part2", "accuracy.part2"}
    rubric.training_limits = replace(rubric.training_limits, seconds=2)
    assert with_best(("10000", "9999999"))["accuracy.part2"].status == "timed_out"
    check = with_best(("10000", "0"))["accuracy.part2"]
    assert check.status == "failed" and check.message.startswith("best.prototxt, line 3")
