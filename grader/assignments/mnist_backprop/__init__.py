"""Backpropagation from scratch, and LeNet with Caffe's solver."""
