"""Keeps a worker from the solutions, the labels, other students and the network."""
