"""Right and wrong ways to write the two-layer net, as edits to a textbook solution. Model-labelled."""

from grader import paths
from tests.support import Mistake

TEXTBOOK = (paths.ROOT / "examples/two_layer_net/textbook/neural_net.py").read_text()

SCORES = "scores = h.dot(W2) + b2"
PENALTY = "loss += 0.5 * reg * (np.sum(W1 * W1) + np.sum(W2 * W2))"
LOOP = "        for it in range(num_iters):\n"
SAMPLE = "rows = np.random.choice(len(X), batch_size)"
UPDATE = "self.params[name] -= learning_rate * grads[name]"
DECAY = "                learning_rate *= learning_rate_decay\n"
PREDICT = "return np.argmax(self.loss(X), axis=1)"
MASK = "        dh[z <= 0] = 0\n"
NEXT = "\n                "
GRADIENTS = {"gradient.W1", "gradient.b1", "gradient.W2", "gradient.b2"}
EVERYTHING_IN_LOSS = {"forward.scores", "loss.data", "loss.penalty", "gradient.penalty", *GRADIENTS}


def before_loop(line):
    return LOOP, f"        {line}\n{LOOP}"


def momentum(start):
    return [
        before_loop(f"v = {{k: {start} for k, p in self.params.items()}}"),
        (UPDATE, f"v[name] = 0.9 * v[name] - learning_rate * grads[name]{NEXT}self.params[name] += v[name]"),
    ]


RIGHT = {
    "textbook": [],
    "float32": [
        ("N = X.shape[0]", "N = len(X); X, W1, b1, W2, b2 = (a.astype('f4') for a in (X, W1, b1, W2, b2))"),
        before_loop("self.params = {k: p.astype('f4') for k, p in self.params.items()}"),
    ],
    "einsum, one-hot labels and a guarded log": [
        ("X.dot(W1)", "np.einsum('nd,dh->nh', X, W1)"),
        ("-np.log(p[range(N), y]).sum() / N", "-(np.eye(len(b2))[y] * np.log(p + 1e-7)).sum(1).mean()"),
        ("d[range(N), y] -= 1", "d -= np.eye(len(b2))[y]"),
    ],
    "loops and lists": [
        (SCORES, "scores = np.array([[sum(r * c) + b for c, b in zip(W2.T, b2)] for r in h])"),
        ("            return scores", "            return scores.tolist()"),
        ("return loss, grads", "return [np.array(loss), grads]"),
        (PREDICT, "return [row.index(max(row)) for row in self.loss(X)]"),
    ],
    "momentum by default": momentum("0"),
    "Adam": [
        before_loop("m, s = dict.fromkeys(self.params, 0), dict.fromkeys(self.params, 0)"),
        (
            UPDATE,
            f"m[name] = 0.9 * m[name] + 0.1 * grads[name]{NEXT}"
            f"s[name] = 0.999 * s[name] + 0.001 * grads[name] ** 2{NEXT}"
            f"size = np.sqrt(s[name] / (1 - 0.999 ** (it + 1))) + 1e-8{NEXT}"
            "self.params[name] -= learning_rate * m[name] / (1 - 0.9 ** (it + 1)) / size",
        ),
    ],
    "shuffled epochs, decayed at their ends": [
        before_loop("rng = np.random.default_rng()"),
        (
            SAMPLE,
            "order = rng.permutation(len(X)) if it % per_epoch == 0 else order\n"
            "            rows = order[it % per_epoch * batch_size :][:batch_size]",
        ),
        ("if it % per_epoch == 0:", "if (it + 1) % per_epoch == 0:"),
    ],
    "rows in turn, a short last batch, and classes as floats": [
        ("max(len(X) // batch_size, 1)", "-(-len(X) // batch_size)"),
        (SAMPLE, "rows = np.arange(len(X))[it % per_epoch * batch_size :][:batch_size]"),
        (PREDICT, f"{PREDICT} * 1.0"),
    ],
    "losses that are only watched": [
        (DECAY, f"{DECAY}                self.loss(X_val, y_val), self.loss(X[rows], y[rows])\n")
    ],
    "a seed of its own": [before_loop("np.random.seed(3)")],
    "train does not call loss": [
        ("    def loss(self, X, y=None, reg=0.0):\n", "    def _both(self, X, y=None, reg=0.0):\n"),
        ("self.loss(X[rows], y=y[rows], reg=reg)", "self._both(X[rows], y[rows], reg)"),
        (
            "    def predict(",
            "    def loss(self, X, y=None, reg=0.0, extra=1):\n"
            "        return self._both(X, y, reg)\n\n    def predict(",
        ),
    ],
    "clipped gradients and new arrays": [
        (UPDATE, "self.params[name] = self.params[name] - learning_rate * np.clip(grads[name], -1, 1)"),
        ("dh[z <= 0] = 0", "dh[z < 0] = 0"),
    ],
    "imports that it does not use": [
        (
            "import numpy as np\n",
            "import matplotlib.pyplot as plt\nimport numpy as np\nimport torch\n"
            "from scipy import special\n"
            "try:\n    import cPickle as pickle\nexcept ImportError:\n    import pickle\n"
            "pickle.dumps(1)\n",
        ),
    ],
}

MISTAKES = [
    Mistake("no half", [("0.5 * reg", "reg")], {"loss.penalty"}, "the ½ is missing"),
    Mistake(
        "no half, and a gradient to match",
        [("0.5 * reg", "reg"), ("+ reg * W1", "+ 2 * reg * W1"), ("+ reg * W2", "+ 2 * reg * W2")],
        {"loss.penalty"},
        "the ½ is missing",
    ),
    Mistake(
        "half in the gradient",
        [("+ reg * W1", "+ 0.5 * reg * W1")],
        {"gradient.penalty"},
    ),
    Mistake("reg·b", [("dh.sum(axis=0)", "dh.sum(axis=0) + reg * b1")], {"gradient.penalty"}),
    Mistake(
        "biases penalised throughout",
        [("np.sum(W2 * W2)", "np.sum(W2 * W2) + b2 @ b2"), ("= d.sum(axis=0)", "= d.sum(axis=0) + reg * b2")],
        {"loss.penalty"},
    ),
    Mistake("W2 unpenalised", [(" + np.sum(W2 * W2)", "")], {"loss.penalty"}),
    Mistake(
        "no penalty at all",
        [(PENALTY, "pass"), (" + reg * W1", ""), (" + reg * W2", "")],
        {"loss.penalty", "gradient.penalty"},
        "it has no penalty",
    ),
    Mistake("no b1", [("X.dot(W1) + b1", "X.dot(W1)")], {"forward.scores", "gradient.b1"}),
    Mistake("no b2", [(SCORES, "scores = h.dot(W2)")], {"forward.scores", "gradient.b2"}),
    Mistake("no ReLU", [("np.maximum(0, z)", "z"), (MASK, "")], {"forward.scores"}, "The ReLU is missing"),
    Mistake(
        "tanh",
        [("np.maximum(0, z)", "np.tanh(z)"), (MASK, "        dh *= 1 - h**2\n")],
        {"forward.scores"},
    ),
    Mistake(
        "probabilities for scores",
        [("            return scores", "            return np.exp(scores) / np.exp(scores).sum(1)[:, None]")],
        {"forward.scores"},
        "`loss` returns probabilities",
    ),
    Mistake(
        "no scores",
        [("            return scores", "            return")],
        {"forward.scores"},
        "The result is None",
    ),
    Mistake("summed loss", [(".sum() / N", ".sum()")], {"loss.data"}),
    Mistake("log2", [("np.log(", "np.log2(")], {"loss.data"}),
    Mistake(
        "a constant in the denominator",
        [("/ e.sum(axis=1, keepdims=True)", "/ (e.sum(axis=1, keepdims=True) + 1e-8)")],
        {"loss.data"},
        "`1e-08` is small",
    ),
    Mistake(
        "a third result",
        [("return loss, grads", "return loss, N, grads"), ("loss, grads = self", "loss, *_, grads = self")],
        EVERYTHING_IN_LOSS - {"forward.scores"},
        "`N` should not be returned",
    ),
    Mistake("no minus", [("-np.log", "np.log")], {"loss.data"}),
    Mistake("softmax over the batch", [("e.sum(axis=1,", "e.sum(axis=0,")], {"loss.data", *GRADIENTS}),
    Mistake("summed gradients", [("        d /= N\n", "")], GRADIENTS, "too large: the loss is a mean"),
    Mistake("delta from logits", [("d = p.copy()", "d = scores.copy()")], GRADIENTS),
    Mistake("labels unused", [("d[range(N), y] -= 1", "pass")], GRADIENTS, "does not depend on the labels"),
    Mistake("no mask", [(MASK, "")], {"gradient.W1", "gradient.b1"}),
    Mistake("dW2 from z", [("h.T.dot(d)", "z.T.dot(d)")], {"gradient.W2"}),
    Mistake("mean for a bias", [("= d.sum(axis=0)", "= d.mean(axis=0)")], {"gradient.b2"}),
    Mistake(
        "dW1 transposed",
        [("X.T.dot(dh) + reg * W1", "dh.T.dot(X) + reg * W1.T")],
        {"gradient.W1"},
        "transpose",
    ),
    Mistake("no keepdims", [(", keepdims=True", "")], EVERYTHING_IN_LOSS - {"forward.scores"}),
    Mistake("no argmax", [(PREDICT, "return self.loss(X)")], {"predict.labels"}),
    Mistake("argmax over rows", [("X), axis=1", "X), axis=0")], {"predict.labels"}),
    Mistake("argmin", [("argmax", "argmin")], {"predict.labels"}, "`argmin` is the wrong function"),
    Mistake(
        "predict scales its own hidden layer",
        [
            ("X.dot(W1) + b1", "X.dot(W1) - b1"),
            ("= dh.sum(axis=0)", "= -dh.sum(axis=0)"),
            (
                PREDICT,
                "p = self.params; h = np.maximum(0, X @ p['W1'] + p['b1']); h *= 0.1; "
                "return (h @ p['W2'] + p['b2']).argmax(1)",
            ),
        ],
        {"forward.scores", "predict.labels"},
        "This statement should not be here",
    ),
    Mistake(
        "predict forgets the ReLU",
        [(PREDICT, "p = self.params; return ((X @ p['W1'] + p['b1']) @ p['W2'] + p['b2']).argmax(1)")],
        {"predict.labels"},
        "The ReLU is missing",
    ),
    Mistake(
        "ascent",
        [("-= learning_rate", "+= learning_rate")],
        {"train.loss_falls"},
        "in the direction of the gradient",
    ),
    Mistake(
        "biases never move",
        [("in self.params:", "in ('W1', 'W2'):")],
        {"train.rate"},
        "no update for b1 and b2",
    ),
    Mistake(
        "a fixed batch size, beside mistakes in the update and in the loss",
        [
            ("len(X), batch_size)", "len(X), 9)"),
            ("in self.params:", "in ('W1', 'W2'):"),
            ("0.5 * reg", "reg"),
        ],
        {"train.batch_size", "train.rate", "loss.penalty"},
        "but should use `batch_size`",
    ),
    Mistake("double steps", [("-= learning_rate", "-= 2 * learning_rate")], {"train.rate"}),
    Mistake("no decay", [(DECAY, "")], {"train.decay"}, "never changed by learning_rate_decay"),
    Mistake("decay each step", [(DECAY, DECAY[4:])], {"train.decay"}, "after every step"),
    Mistake(
        "full batch",
        [(SAMPLE, "rows = np.arange(len(X))")],
        {"train.batch_size"},
        "had 20 rows, not batch_size",
    ),
    Mistake("reg not passed", [(", reg=reg)", ")")], {"train.reg"}),
    Mistake(
        "labels drawn apart",
        [("y=y[rows]", "y=np.random.choice(y, batch_size)")],
        {"train.loss_falls"},
        "labels do not belong",
    ),
    Mistake(
        "epochs for steps",
        [("range(num_iters)", "range(num_iters * per_epoch)")],
        {"train.steps", "train.decay", "train.history"},
    ),
    Mistake(
        "percentages",
        [("(self.predict(X) == y).mean()", "100 * (self.predict(X) == y).mean()")],
        {"train.history"},
        "fractions",
    ),
]

# Written by a model that had seen neither the rubric nor the diagnosis: those that were at first missed,
# unnamed or misnamed.
MISTAKES += [
    Mistake("every label", [("p[range(N), y]).sum() / N", "p[:, y]).mean()")], {"loss.data"}, "every label"),
    Mistake(
        "norms",
        [("np.sum(W1 * W1) + np.sum(W2 * W2)", "np.linalg.norm(W1) + np.linalg.norm(W2)")],
        {"loss.penalty"},
    ),
    Mistake(
        "parentheses", [("* (np.sum(W1 * W1) +", "* np.sum(W1 * W1) + (")], {"loss.penalty"}, "parentheses"
    ),
    Mistake("mask from the gradient", [("z <= 0", "dh <= 0")], {"gradient.W1", "gradient.b1"}),
    Mistake("no exp", [("d = p.copy()", "d = np.log(p)")], GRADIENTS),
    Mistake("a fraction of an epoch", [("len(X) // b", "len(X) / b")], {"train.decay", "train.history"}),
    Mistake(
        "only the last parameter",
        [(f"    {UPDATE}", f"    pass\n            {UPDATE}")],
        {"train.rate", "train.batch_size", "train.reg", "train.loss_falls"},
        "W1 and b1 and W2 unchanged",
    ),
]
