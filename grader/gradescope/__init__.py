"""Gradescope's autograder: `build` makes the zip, and `run` is what it runs there."""
