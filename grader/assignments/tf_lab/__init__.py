"""The TensorFlow-style lab: a fully connected network and a CNN on CIFAR-10."""
