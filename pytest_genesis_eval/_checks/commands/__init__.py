"""Running a program on an answer. This is not a sandbox."""
