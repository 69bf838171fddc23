"""`genesis-eval prune`."""

from argparse import Namespace

from .._gate.pruning import unneeded_recordings
from .._results.text.parts import plural
from .._util.files import shown
from .suites import suite_folders


def run(options: Namespace) -> int:
    paths = unneeded_recordings(suite_folders(options.suite))
    for path in paths:
        if options.dry_run:
            print(shown(path))
        else:
            path.unlink(missing_ok=True)
    print(f"{'Would remove' if options.dry_run else 'Removed'} {plural(len(paths), 'recording')}.")
    return 0
