"""Sparse coding of natural images and digits."""
