"""The replies of a live run are held back until it is judged, and only then become recordings.

Otherwise a run that stopped halfway, or met a model's bad hour, would spoil every later replay.
"""

import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

from .._results.artifact import SuiteResult
from .._suite.suite import Suite
from .._util.files import state_folder
from .._util.formats import Stored

_ABANDONED_SECONDS = 7 * 24 * 3600


def _folders_in(parent: Path) -> list[Path]:
    try:
        return list(parent.iterdir())
    except OSError:
        return []


class HeldBack(Stored):
    """One process's live replies for one suite wait in this folder."""

    folder: Path
    recordings: Path
    is_refresh: bool

    @classmethod
    def for_suite(cls, suite: Suite, *, is_refresh: bool) -> "HeldBack":
        """Names a new folder for a suite's replies, and removes those that killed runs left."""
        parent = state_folder(suite.root) / "held-back"
        for folder in _folders_in(parent):
            with suppress(OSError):  # Another worker has just removed it, or it is not ours.
                if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)
        folder = parent / uuid.uuid4().hex
        return cls(folder=folder, recordings=suite.recordings, is_refresh=is_refresh)

    def deserves_keeping(self, suite: SuiteResult) -> bool:
        """Says whether the replies of a complete run that drew no baseline become recordings."""
        if self.is_refresh:
            return True
        # One shard cannot tell whether the whole run was a bad one.
        return suite.gate.verdict != "fail" and not suite.gate.suspicious and not suite.is_shard

    def keep(self) -> None:
        """Moves the replies among the suite's recordings."""
        for path in self.folder.glob("*.json"):
            self.recordings.mkdir(parents=True, exist_ok=True)
            shutil.move(path, self.recordings / path.name)

    def discard(self) -> None:
        """Removes whatever is still waiting."""
        shutil.rmtree(self.folder, ignore_errors=True)
