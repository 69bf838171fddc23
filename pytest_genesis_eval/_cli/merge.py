"""`genesis-eval merge`."""

from argparse import Namespace
from pathlib import Path

from .._results.artifact_file import read_artifact
from .._results.outputs import Destinations, publish
from .._results.shards import merge_shards
from .._suite.layout import project_root
from .._util.errors import EXIT_TRY_AGAIN, InputError
from .output import show


def run(options: Namespace) -> int:
    root = project_root(Path.cwd())
    artifact = merge_shards([read_artifact(path) for path in options.artifacts], root)
    if any(suite.basis.updating for suite in artifact.suites):
        raise InputError("these shards drew a baseline, so there is no verdict to give.")
    published = publish(
        artifact, Destinations(root, options.report, options.markdown, options.html)
    )
    show(published.blocks)
    for annotation in published.annotations:
        print(annotation)
    return published.status or (0 if artifact.complete else EXIT_TRY_AGAIN)
