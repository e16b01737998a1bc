"""The linear classifiers, in NumPy and as TensorFlow-style graphs."""
