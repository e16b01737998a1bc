"""Judging that every assignment can reuse. It runs in the grader's process, on plain values."""
