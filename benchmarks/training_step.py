"""Time one training step in tfstyle, TensorFlow and PyTorch: batch 64, float32, plain SGD.

    python benchmarks/training_step.py [--engines tfstyle tensorflow torch] [--networks fc cnn lenet mnist]
    python benchmarks/training_step.py --memory

Each engine has a process of its own, and they take turns, so that a busy spell slows them all.
"""

import argparse
import importlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np

BATCH, RATE, ROUNDS, STEPS = 64, 3e-3, 7, 8
ENGINES = ["tfstyle", "tensorflow", "torch"]

# The shape of an image, then the layers: ("conv", size, filters, padding), ("dense", units, biased), ...
RELU, POOL, SCORES = ("relu",), ("pool",), ("dense", 10, True)
NETWORKS: dict[str, tuple[tuple[int, int, int], list[tuple[Any, ...]]]] = {
    "fc": ((32, 32, 3), [("dense", 4000, False), RELU, ("dense", 10, False)]),
    "cnn": ((32, 32, 3), [("conv", 5, 32, "SAME"), RELU, ("conv", 3, 16, "SAME"), RELU, SCORES]),
    "lenet": (
        (28, 28, 1),
        [("conv", 5, 20, "VALID"), POOL, ("conv", 5, 50, "VALID"), POOL, ("dense", 500, True), RELU, SCORES],
    ),
    "mnist": (
        (28, 28, 1),
        [
            ("conv", 5, 32, "SAME"),
            RELU,
            POOL,
            ("conv", 5, 64, "SAME"),
            RELU,
            POOL,
            ("dense", 256, True),
            RELU,
            SCORES,
        ],
    ),
}


def examples(network: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.standard_normal((count, *NETWORKS[network][0]), np.float32), rng.integers(10, size=count)


def graph_scores(tf: Any, network: str) -> tuple[Any, Any]:
    """The images' placeholder, and their scores."""
    image, layers = NETWORKS[network]
    x = out = tf.placeholder(tf.float32, [None, *image])

    def weights(*shape: int) -> Any:
        return tf.Variable(tf.random_normal(shape, stddev=float(np.prod(shape[:-1])) ** -0.5))

    for kind, *settings in layers:
        sizes = out.shape.as_list()[1:]
        if kind == "conv":
            size, filters, padding = settings
            out = tf.nn.conv2d(out, weights(size, size, sizes[-1], filters), [1, 1, 1, 1], padding)
            out = tf.nn.bias_add(out, tf.Variable(tf.zeros([filters])))
        elif kind == "dense":
            (units, biased), inputs = settings, int(np.prod(sizes))
            out = tf.matmul(tf.reshape(out, [-1, inputs]), weights(inputs, units))
            out = tf.nn.bias_add(out, tf.Variable(tf.zeros([units]))) if biased else out
        else:
            out = tf.nn.relu(out) if kind == "relu" else tf.nn.max_pool(out, 2, 2, "VALID")
    return x, out


def graph_step(tf: Any, network: str) -> Callable[[], object]:
    """A step as the lab writes it."""
    images, labels = examples(network, BATCH)
    with tf.Graph().as_default():
        (x, scores), y = graph_scores(tf, network), tf.placeholder(tf.int32, [None])
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=scores))
        params = tf.trainable_variables()
        pairs = zip(params, tf.gradients(loss, params), strict=True)
        with tf.control_dependencies([tf.assign_sub(w, RATE * grad) for w, grad in pairs]):
            loss = tf.identity(loss)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
    return lambda: sess.run(loss, {x: images, y: labels})


def torch_step(network: str, channels_last: bool) -> Callable[[], object]:
    import torch
    from torch import nn

    images, labels = map(torch.from_numpy, examples(network, BATCH))
    model = nn.Sequential()
    for kind, *settings in NETWORKS[network][1]:
        if kind == "conv":
            model.append(nn.LazyConv2d(settings[1], settings[0], padding=settings[2].lower()))
        elif kind == "dense":
            model.extend([nn.Flatten(), nn.LazyLinear(settings[0], bias=settings[1])])
        else:
            model.append(nn.ReLU() if kind == "relu" else nn.MaxPool2d(2))
    images = images.permute(0, 3, 1, 2)
    images = images if channels_last else images.contiguous()
    model(images)  # gives the lazy layers their sizes
    optimizer = torch.optim.SGD(model.parameters(), RATE)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return step


@cache
def step_of(engine: str, network: str) -> Callable[[], object]:
    if engine.startswith("torch"):
        return torch_step(network, channels_last=engine == "torch-nhwc")
    return graph_step(
        importlib.import_module("tensorflow.compat.v1" if engine == "tensorflow" else engine), network
    )


def time_steps(engine: str, network: str) -> list[tuple[float, float]]:
    """Milliseconds by the wall clock and of CPU, for each step but the first two."""
    step, times = step_of(engine, network), []
    for _ in range(2 + STEPS):
        wall, cpu = time.perf_counter(), time.process_time()
        step()
        times.append((1e3 * (time.perf_counter() - wall), 1e3 * (time.process_time() - cpu)))
    return times[2:]


def compare(engines: list[str], networks: list[str]) -> None:
    print("Median ms a step (CPU ms), and the first engine's time as a multiple of each")
    with ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        workers = {engine: stack.enter_context(ProcessPoolExecutor(1, context)) for engine in engines}
        for network in networks:
            times: dict[str, list[tuple[float, float]]] = {engine: [] for engine in engines}
            for engine in engines * ROUNDS:
                times[engine] += workers[engine].submit(time_steps, engine, network).result()
            medians = {
                engine: [*map(statistics.median, zip(*times[engine], strict=True))] for engine in engines
            }
            first = medians[engines[0]][0]
            cells = (
                f"{engine} {wall:5.1f} ({cpu:5.1f}) {first / wall:.2f}×"
                for engine, (wall, cpu) in medians.items()
            )
            print(f"{network:6}", *cells, sep=" | ", flush=True)


def peak_megabytes(network: str) -> float:
    """The process's peak memory once it has predicted 10,000 images, fed all at once."""
    import resource

    import tfstyle as tf

    x, scores = graph_scores(tf, network)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(scores, {x: examples(network, 10_000)[0]})
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kilobytes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--engines", nargs="+", choices=[*ENGINES, "torch-nhwc"], default=[*ENGINES, "torch-nhwc"]
    )
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument(
        "--memory", action="store_true", help="measure tfstyle's memory in prediction instead"
    )
    args = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if not args.memory:
        compare(args.engines, args.networks)
        return
    for network in args.networks:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            print(f"{network:6} {worker.submit(peak_megabytes, network).result():.0f} MB")


if __name__ == "__main__":
    main()
