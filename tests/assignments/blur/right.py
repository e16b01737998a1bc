"""Right ways to write the blur classifiers, as other bodies for the reference's functions."""

READ, WRITE = "utils/io_tools.py:read_dataset", "utils/io_tools.py:write_dataset"
PREPROCESS = "utils/data_tools.py:preprocess_data"
BASE, BASE_TF = "models/linear_model.py", "models/linear_model_tf.py"
SQUARE, LOG, HINGE = (
    f"models/{name}.py" for name in ("linear_regression", "logistic_regression", "support_vector_machine")
)
SQUARE_TF, LOG_TF, HINGE_TF = (name.replace(".py", "_tf.py") for name in (SQUARE, LOG, HINGE))
LOOP, LOOP_TF = "train_eval_model.py", "train_eval_model_tf.py"

RIGHT = {
    "floats from the reader, changed in place": {
        READ: """
            import os
            import six
            from skimage import io
            rows = [line.split() for line in open(data_txt_file)]
            images = np.zeros((len(rows), 28, 28))
            for i in six.moves.range(len(rows)):
                images[i] = io.imread(os.path.join(image_data_path, rows[i][0]))
            return {"image": images, "label": np.array([float(row[1]) for row in rows])}""",
        "utils/data_tools.py:remove_data_mean": 'data["image"] -= compute_image_mean(data)\nreturn data',
        PREPROCESS: """
            data["image"] /= 255
            for image in data["image"] if process_method != "raw" else []:
                image[:] = laplace(image, ksize=11) ** (2 if process_method == "custom" else 1)
            data = remove_data_mean(data)
            data["image"] = data["image"].reshape(-1, 784)
            return data""",
    },
    "SciPy's filter, the csv module and two custom features": {
        WRITE: """
            import csv
            with open(data_txt_file, "w", newline="") as file:
                rows = [("test_%05d.png" % i, int(y)) for i, y in enumerate(data["label"])]
                csv.writer(file).writerows([("Id", "Prediction"), *rows])""",
        PREPROCESS: """
            from scipy import ndimage
            x = data["image"].astype("f4") / 255
            edges = -np.array([ndimage.laplace(image) for image in x])
            if process_method == "custom":
                return {**data, "image": np.c_[1000 * edges.std(axis=(1, 2)), x.max(axis=(1, 2))]}
            x = (x if process_method == "raw" else edges).reshape(len(x), -1)
            return remove_data_mean({**data, "image": x})""",
    },
    "no half, and no column of ones": {
        f"{BASE}:forward": "self.x = x\nreturn x.dot(self.w[:-1]) + self.w[-1]",
        f"{SQUARE}:loss": "return ((y - f) ** 2).mean()",
        f"{SQUARE}:backward": "d = 2 * (f - y) / len(y)\nreturn np.append(self.x.T @ d, d.sum())",
        f"{LOG}:backward": "d = -y / (1 + np.exp(y * f)) / len(y)\nreturn np.r_[d @ self.x, d.sum()]",
        f"{HINGE}:backward": "d = np.where(y * f <= 1, -y, 0) / len(y)\nreturn np.r_[d @ self.x, d.sum()]",
        f"{SQUARE_TF}:loss": "return tf.reduce_mean((tf.squeeze(f, 1) - y) ** 2)",
    },
    "float32": {
        f"{BASE}:__init__": """
            start = {"zeros": np.zeros, "ones": np.ones, "uniform": np.random.default_rng().random}
            self.w = start[w_init](ndims + 1).astype("f4")""",
        f"{BASE}:forward": 'self.x = np.c_[x, [1] * len(x)].astype("f4")\nreturn self.x @ np.float32(self.w)',
        f"{LOG}:loss": 'return np.log(1 + np.exp(-y * f).astype("f4")).mean()',
        f"{LOOP}:update_step": """
            model.w -= np.float32(learning_rate) * model.backward(model.forward(image_batch), label_batch)""",
    },
    "loops, lists and labels of 0 and 1": {
        f"{BASE}:predict": "return [1 if score > 0 else -1 for score in f]",
        f"{HINGE}:loss": "return np.array(sum(max(0, 1 - a * b) for a, b in zip(f, y)) / len(f))",
        f"{HINGE}:backward": """
            total = np.zeros(self.ndims + 1)
            for row, score, label in zip(self.x, f, y):
                if score * label < 1:
                    total -= label * row
            return list(total / len(y))""",
        f"{LOG}:loss": """
            p, t = 1 / (1 + np.exp(-f)), (y + 1) / 2
            return -np.mean(t * np.log(p + 1e-12) + (1 - t) * np.log(1 - p + 1e-12))""",
        f"{LOG}:backward": "return self.x.T @ (1 / (1 + np.exp(-self.x @ self.w)) - (y + 1) / 2) / len(y)",
    },
    "a loop that shuffles in place, updates by itself and reports": {
        f"{LOOP}:train_model": """
            x, y, step = data["image"], data["label"], 0
            while step < num_steps:
                if shuffle:
                    state = np.random.get_state()
                    np.random.shuffle(x)
                    np.random.set_state(state)
                    np.random.shuffle(y)
                for start in range(0, len(x), batch_size):
                    if step < num_steps:
                        f = model.forward(x[start : start + batch_size])
                        model.w -= learning_rate * model.backward(f, y[start : start + batch_size])
                        step += 1
                print(eval_model(data, model), np.linalg.norm(model.backward(model.forward(x), y)))
            return model""",
    },
    "one table of images and labels, and the random module": {
        f"{LOOP}:train_model": """
            import random
            rows, waiting = np.c_[data["image"], data["label"]].tolist(), []
            for _ in range(num_steps):
                waiting = waiting or (random.sample(rows, len(rows)) if shuffle else rows)
                batch, waiting = np.array(waiting[:batch_size]), waiting[batch_size:]
                update_step(batch[:, :-1], batch[:, -1], model, learning_rate)
            return model""",
        f"{LOOP}:eval_model": """
            f = model.forward(data["image"])
            return [model.loss(f, data["label"]), 1 - np.abs(model.predict(f) - data["label"]).mean() / 2]""",
    },
    "graphs by hand, through `import tensorflow`": {
        f"{BASE_TF}:forward": "import tensorflow as tf\nreturn tf.matmul(x, self.w[:-1]) + self.w[-1]",
        f"{BASE_TF}:predict": "return tf.where(f > 0, tf.ones_like(f), -tf.ones_like(f))",
        f"{BASE_TF}:update_op": "return self.w.assign_sub(learning_rate * tf.gradients(loss, self.w)[0])",
        f"{LOG_TF}:loss": "return tf.reduce_mean(tf.log(1 + tf.exp(-tf.reshape(y, [-1, 1]) * f)))",
        f"{HINGE_TF}:loss": "return tf.reduce_mean(tf.maximum(0.0, 1 - y * f[:, 0]))",
        f"{LOOP_TF}:update_step": """
            feed = {model.x_placeholder: image_batch, model.y_placeholder: label_batch}
            print(model.loss_tensor.eval(feed, model.session))
            feed[model.learning_rate_placeholder] = learning_rate
            model.session.run([model.loss_tensor, model.update_op_tensor], feed_dict=feed)""",
    },
}
