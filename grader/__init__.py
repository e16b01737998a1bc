"""A teaching and autograding harness for machine-learning courses."""
