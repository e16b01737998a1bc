"""Whatever answers a check's questions: a submission, the reference, or a recording of the reference."""
