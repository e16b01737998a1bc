"""The marking scheme: correctness 60, accuracy 20 and the write-up 20."""

from functools import partial

from grader.assignments.tf_lab import batches, data, data_probes, learning, networks, probes
from grader.assignments.tf_lab.networks import CNN, FC
from grader.authoring import (
    Check,
    Program,
    Ranking,
    Rubric,
    StandIn,
    Trial,
    by_a_person,
    for_marker,
    signature,
    written,
)
from grader.authoring.graphs import watch_graphs

WRITE_UP = "README.md"

rubric = Rubric(
    "tf_lab",
    "Fully connected and convolutional networks",
    files=("util.py", "fc_nn.py", "cnn.py", "run_nn_tf.py", "run_best.py", WRITE_UP),
    imports=("numpy", "tfstyle", "sklearn", "scipy"),
    datasets=(learning.DATASET,),
    preload=("tfstyle",),
    handout_files=("PRIMER.md", "TFSTYLE.md"),
    ranking=Ranking("accuracy.best"),
)

for contract in (
    "run_nn_tf.load_cifar10(path, num_training=49000, num_validation=1000, num_test=10000)",
    "util.flatten(x)",
    f"{FC.function}(x, params)",
    f"{FC.function}_init()",
    f"{CNN.function}(x, params)",
    f"{CNN.function}_init()",
    "run_nn_tf.train(train_dset, val_dset, model_fn, init_fn, learning_rate)",
):
    rubric.add(signature(f"api.{contract.partition('(')[0].partition('.')[2]}", contract))

LOAD, TRAIN = ("api.load_cifar10",), ("api.train",)
FC_SCORES, FC_INIT = ("api.two_layer_fc",), ("api.two_layer_fc_init",)
CNN_SCORES, CNN_INIT = ("api.three_layer_convnet",), ("api.three_layer_convnet_init",)
FLATTEN = StandIn(
    "util.flatten|fc_nn.flatten|cnn.flatten", probes.image_rows, judged_by=("forward.flatten", "api.flatten")
)
LOADER = StandIn(
    "run_nn_tf.load_cifar10", data_probes.roughly_scaled, judged_by=("data.normalised", "data.statistics")
)
rubric.add(
    Check("data.normalised", "The training split is normalised", data.normalised, points=5, needs=LOAD),
    Check(
        "data.statistics", "The other splits use its statistics", data.same_statistics, points=5, needs=LOAD
    ),
    Check("data.batches", "Mini-batches", batches.datasets, points=3, about=["X_train", "X_val"]),
    Check("forward.flatten", "Flattening", networks.flatten, points=5, needs=("api.flatten",)),
    Check("forward.fc", "FC network: scores", FC.scores, points=10, needs=FC_SCORES, uses=[FLATTEN]),
    Check("forward.cnn", "CNN: scores", CNN.scores, points=13, needs=CNN_SCORES, uses=[FLATTEN]),
    Check(
        "init.fc_shapes", "FC network: shapes of the variables", FC.initial_shapes, points=3, needs=FC_INIT
    ),
    Check("init.fc_weights", "FC network: initial weights", FC.initial_weights, points=2, needs=FC_INIT),
    Check("init.cnn_shapes", "CNN: shapes of the variables", CNN.initial_shapes, points=3, needs=CNN_INIT),
    Check("init.cnn_weights", "CNN: initial weights", CNN.initial_weights, points=2, needs=CNN_INIT),
    Check("init.cnn_biases", "CNN: initial biases", CNN.initial_biases, points=2, needs=CNN_INIT),
    Check("train.steps", "Training steps", learning.steps, points=7, needs=TRAIN),
)

of_one_epoch = partial(Check, points=6, trains=True, uses=[FLATTEN, LOADER])
rubric.add(
    of_one_epoch(
        "accuracy.fc",
        "FC network after one epoch",
        partial(learning.one_epoch, network=FC),
        needs=FC_SCORES + FC_INIT + TRAIN,
        threshold=0.40,
    ),
    of_one_epoch(
        "accuracy.cnn",
        "CNN after one epoch",
        partial(learning.one_epoch, network=CNN),
        needs=CNN_SCORES + CNN_INIT + TRAIN,
        threshold=0.43,
    ),
)

# The ceiling is beyond what an hour on two cores can reach.
best = Program("run_best.py", learning.DATASET, ceiling=0.95, watch=watch_graphs, model="your graph")
rubric.add(best.runtime("runtime.best"), best.accuracy("accuracy.best", "test", 8, above=0.60))


def _about_the_best_network(trial: Trial) -> str:
    question = "Does it give the design, its test accuracy and confusion matrix, and what mattered most?"
    if (result := trial.results.get("accuracy.best")) and result.measured is not None:
        question += f" Measured: {result.message}"
    return for_marker(trial, WRITE_UP, "(?<!your )best", question)  # not the handout's own Part 5


CURVES = "Are validation accuracy and loss shown over ten epochs, for both networks, on labelled axes?"
MATRICES = "Is there a confusion matrix on the test set for each network?"
ANALYSIS = "Does it say which network did better, whether each converged, and which classes are hardest?"
rubric.add(
    written("report.curves", "Training curves", 5, WRITE_UP, "curve", CURVES),
    written("report.confusion", "Confusion matrices", 4, WRITE_UP, "confusion", MATRICES),
    written("report.analysis", "Analysis", 5, WRITE_UP, "analysis", ANALYSIS),
    by_a_person("report.best", "The description of the best network", 6, _about_the_best_network),
    Check("advice.confusion_matrix", "The counts of confusion_matrix", learning.confusion_matrix),
)
