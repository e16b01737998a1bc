"""Convolutional networks for MNIST."""
