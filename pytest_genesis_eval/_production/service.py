"""What the SDK and the server share. Its coroutines must all run on one event loop."""

from asyncio import to_thread
from pathlib import Path
from typing import Any

from .._suite.settings import CorrectionSettings, Targets
from .._suite.suite import Suite
from .._util.errors import InputError
from .answering import Answerer
from .evolution import signals
from .evolution.engine import Evolution
from .evolution.learner import Learner
from .reviews import RecordEdit
from .store.database import Database
from .store.kept_record import Filters, KeptRecord
from .store.records import Records
from .store.stats import stats_of


class Service:
    def __init__(self, root: Path, suite: Suite | None, database_url: str | None = None) -> None:
        self.root = root
        self.suite = suite
        self.database = Database(root, database_url)
        self.records = Records(self.database)
        self.evolution = Evolution(self.database, suite)
        self.learner = Learner(self.evolution)
        self._answerer = (
            Answerer(suite, self.records, self.evolution, self.learner) if suite else None
        )

    @property
    def answerer(self) -> Answerer:
        if self._answerer is None:
            raise InputError('this needs a suite, for its prompt and model: EvalSDK("cases").')
        return self._answerer

    def review(self, id: str, change: RecordEdit) -> KeptRecord:
        """Saves what a user did with a draft, and learns from it."""
        record = self.records.update(id, change)
        if record.model == signals.FAST_PATH and record.user_action == "reject":
            self.evolution.retire(record.rule_ids[-1], f"a user rejected its answer in {record.id}")
        if record.source == "production" and record.user_action:
            withdrawn = () if record.user_action == "accept" else signals.accepted_answer(record)
            self.learner.observe(signals.of_review(record), withdrawn)
        return record

    def stats(self, filters: Filters) -> dict[str, Any]:
        settings = self.suite.settings if self.suite else None
        correction = settings.correction if settings else CorrectionSettings()
        targets = settings.targets if settings else Targets()
        return stats_of(self.database, filters, targets, correction.max_attempts)

    async def close(self) -> None:
        await to_thread(self.learner.close)
        if self._answerer:
            await self._answerer.close()
        self.database.close()
