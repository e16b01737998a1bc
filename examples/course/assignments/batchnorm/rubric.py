import numpy as np

from grader.authoring import Rubric, gradients, signature, values


def inputs(rng: np.random.Generator) -> dict[str, np.ndarray | float]:
    """Sizes that vary and differ, and nothing near 0 or 1, so that every mistake shows."""
    rows, features = rng.integers(7, 11), rng.integers(3, 7)
    return {
        "x": rng.normal(2, 3, (rows, features)),
        "gamma": rng.uniform(1.5, 2.5, features),
        "beta": rng.uniform(1.5, 2.5, features),
        "eps": rng.uniform(0.2, 0.5),
    }


rubric = Rubric("batchnorm", "A batch-normalisation layer", files=("layer.py",))
rubric.add(
    signature("api.forward", "layer.forward(x, gamma, beta, eps=1e-5)"),
    signature("api.backward", "layer.backward(d_out, x, gamma, beta, eps=1e-5)"),
    values("forward.output", 40, "layer.forward", inputs, needs="api.forward"),
    *gradients({"x": 40, "gamma": 10, "beta": 10}, "layer.forward", "layer.backward", inputs, "api.backward"),
)
