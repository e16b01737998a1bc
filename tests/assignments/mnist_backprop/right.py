"""Right ways to write the two parts, as other bodies for the reference's functions."""

RIGHT = {
    "biases apart, examples as columns": {
        "network.py:evaluate": """
            a = X.T
            for W in weights:
                a = 1 / (1 + np.exp(-(W[:, :-1] @ a + W[:, -1:])))
            return a.T""",
        "network.py:backpropagate": """
            a = [X.T] + [evaluate(weights[: k + 1], X).T for k in range(len(weights))]
            d, found = (a[-1] - T.T) / len(X), ()
            for W, before, after in reversed(list(zip(weights, a, a[1:]))):
                d = d * after * (1 - after)
                found, d = (np.c_[d @ before.T, d.sum(axis=1)], *found), W[:, :-1].T @ d
            return found""",
    },
    "one example at a time, and lists": {
        "network.py:error": "return np.mean([gap @ gap / 2 for gap in evaluate(weights, X) - T])",
        "network.py:backpropagate": """
            total = [np.zeros_like(W) for W in weights]
            for x, t in zip(X, T):
                seen = [np.append(x, 1)]
                for W in weights:
                    seen.append(np.append(sigmoid(W @ seen[-1]), 1))
                d = seen[-1] - np.append(t, 0)
                for k in reversed(range(len(weights))):
                    d = (d * seen[k + 1] * (1 - seen[k + 1]))[:-1]
                    total[k] += np.outer(d, seen[k]) / len(X)
                    d = d @ weights[k]
            return total""",
        "network.py:downsample": """
            rows, columns = (range(0, size, factor) for size in images.shape[1:])
            k = factor
            return [[[m[r : r + k, c : c + k].mean() for c in columns] for r in rows] for m in images]""",
    },
    "float32": {
        "network.py:evaluate": 'return forward([W.astype("f4") for W in weights], X.astype("f4"))[1]',
        "network.py:gradient_descent": """
            return [(W - learning_rate * G).astype("f4") for W, G in zip(weights, gradients)]""",
        "network.py:load_idx": """
            raw = gzip.open(path).read()
            shape = [int.from_bytes(raw[4 * k : 4 * k + 4], "big") for k in range(1, raw[3] + 1)]
            return np.array(list(raw[4 * raw[3] + 4 :]), "f4").reshape(shape)""",
    },
    "updates in place, uniform weights, zero biases": {
        "network.py:gradient_descent": """
            for W, G in zip(weights, gradients):
                W -= learning_rate * G
            return weights""",
        "network.py:init_weights": """
            return [np.c_[rng.uniform(-1, 1, (b, a)), np.zeros(b)] for a, b in zip(sizes, sizes[1:])]""",
    },
    "a loop that calls nothing of the contract, with a seed of its own": {
        "network.py:train": """
            rng, history = np.random.default_rng(0), np.zeros(max_iterations)
            for step in range(max_iterations):
                rows = rng.permutation(len(X))[:batch_size]
                seen, out = forward(weights, X[rows])
                history[step], new = np.sum((out - T[rows]) ** 2) / 2 / len(rows), []
                d = (out - T[rows]) * out * (1 - out) / len(rows)
                for W, a in zip(weights[::-1], seen[::-1]):
                    new, d = [W - learning_rate * d.T @ a, *new], (d @ W * a * (1 - a))[:, :-1]
                weights = new
            return [weights, history]""",
    },
    "LeNet flattened as in Caffe": {
        "lenet.py:lenet": """
            import tensorflow as tf
            x = images * 0.00390625
            for shape in ([5, 5, 1, 20], [5, 5, 20, 50]):
                w, b = layer_variables(shape)
                x = tf.nn.conv2d(x, w, [1, 1, 1, 1], "VALID")
                x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME") + b
            x = tf.reshape(tf.transpose(x, [0, 3, 1, 2]), [-1, 800])
            return dense(tf.maximum(dense(x, 500), 0.0), 10)""",
        "lenet.py:learning_rate": "import numpy as np\nreturn 0.01 / np.float32(1 + step / 1e4) ** 0.75",
    },
    "LeNet's variables made first, by name": {
        "lenet.py:lenet": """
            shapes = {"out": [500, 10], "fc": [800, 500], "c2": [5, 5, 20, 50], "c1": [5, 5, 1, 20]}
            zeros = tf.zeros_initializer()
            b = {n: tf.get_variable("b" + n, s[-1:], initializer=zeros) for n, s in shapes.items()}
            limits = {n: math.sqrt(3 / math.prod(s[:-1])) for n, s in shapes.items()}
            w = {
                n: tf.get_variable(n, s, initializer=tf.random_uniform_initializer(-limits[n], limits[n]))
                for n, s in shapes.items()
            }
            x = images / 256.0
            for n in ("c1", "c2"):
                x = tf.nn.conv2d(x, w[n], [1, 1, 1, 1], "VALID") + b[n]
                x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
            return tf.nn.relu(tf.reshape(x, [-1, 800]) @ w["fc"] + b["fc"]) @ w["out"] + b["out"]""",
    },
    "the solver through a library optimiser, at a rate of 1": {
        "lenet.py:solver_step": """
            penalty = tf.add_n([tf.nn.l2_loss(w) for w in tf.trainable_variables()])
            optimiser = tf.train.MomentumOptimizer(1.0, MOMENTUM)
            pairs = optimiser.compute_gradients(loss + WEIGHT_DECAY * penalty)
            return optimiser.apply_gradients([(g * rate * (len(w.shape) % 2 + 1), w) for g, w in pairs])""",
    },
}
