"""This folder is the pytest plugin, and the only one that imports pytest.

A run goes through it in this order:

- `hooks` is the entry point. It loads the rest only when a suite turns up.
- `collection` turns case files into `items`, and `selection` makes a `plan` of those that will run.
- `worker` runs the cases of its `assignment` in the `background`, ahead of their turn.
- `controller` judges the run from pytest's reports, and may first ask for `late_samples`.

Without xdist, worker and controller are in one process. With it, `distribution` links them by
`messages`. Whatever pytest and xdist do not document is used in `internals` alone.
"""
