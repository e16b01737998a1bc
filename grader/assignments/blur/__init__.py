"""Clear or blurry: three linear classifiers, in NumPy and as graphs."""
