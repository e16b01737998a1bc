"""A two-layer network on CIFAR-10, in NumPy alone."""
