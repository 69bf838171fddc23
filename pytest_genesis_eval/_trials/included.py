"""Finds the files that a suite's templates include, also under names that a case's vars give."""

from collections.abc import Iterable
from pathlib import Path

from .._models.messages import Chat
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.files import read_text


def chats_of(suite: Suite, task: Task) -> list[Chat]:
    """Renders the messages of each of a case's turns, or raises InputError."""
    requests = task.case.as_requests() or [task.case]
    return [suite.prompts.chat(request, task.schema_document) for request in requests]


def included_for(suite: Suite, tasks: Iterable[Task]) -> dict[Path, str]:
    """Returns the text of each file that is included when these cases' messages are rendered."""
    texts: dict[Path, str] = {}

    def read_and_note(path: Path) -> str:
        texts[path] = read_text(path)
        return texts[path]

    noting = suite.altered(suite.settings, read_and_note)
    texts.clear()  # So far it has read the files that the settings name.
    for task in tasks:
        chats_of(noting, task)
    return texts
