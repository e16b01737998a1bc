"""Runs student code in disposable, confined processes. `inside` is the part that runs there."""
