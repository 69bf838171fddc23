"""A reply, read: what every check looks at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .extraction import NoJson, extract_json


@dataclass
class Answer:
    text: str
    fault: str | None = None
    """Why this is no answer at all: cut off, refused or empty."""

    @cached_property
    def _extracted(self) -> tuple[Any, str | None]:
        if self.fault:
            return None, self.fault
        try:
            return extract_json(self.text), None
        except NoJson as error:
            return None, str(error)

    @property
    def value(self) -> Any:
        return self._extracted[0]

    @property
    def no_json(self) -> str | None:
        """Why there is no value; `value` alone cannot say, since `null` is JSON."""
        return self._extracted[1]
