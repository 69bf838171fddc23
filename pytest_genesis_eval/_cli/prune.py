"""`genesis-eval prune` removes the recordings that no case or baseline needs."""

from argparse import Namespace

from .._gate.pruning import unneeded_recordings
from .._results.text.parts import plural
from .._util.files import shown
from .suites import suite_folders


def run(options: Namespace) -> int:
    """Removes the unneeded recordings, or only lists them, and gives the exit status."""
    paths = unneeded_recordings(suite_folders(options.suite))
    count = plural(len(paths), "recording")
    if options.dry_run:
        for path in paths:
            print(shown(path))
        print(f"Would remove {count}.")
    else:
        for path in paths:
            path.unlink(missing_ok=True)
        print(f"Removed {count}.")
    return 0
