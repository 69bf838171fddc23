"""Refuses unknown metrics and categories in `[gate]`: a limit on a misspelt name holds nothing."""

from collections.abc import Collection, Iterable

from .._records.metrics import CAN_INCREASE, TAKE_LIMITS, tested_metrics
from .._suite.contents import Contents
from .._suite.layout import SETTINGS_FILE
from .._suite.suite import Suite
from .._util.errors import InputError, suggest
from .._util.files import shown

_METRIC = "metric for this table"


def check_setting_names(suite: Suite, contents: Contents) -> None:
    """Raises InputError for the first name in `[gate]` that this suite does not have."""
    assertion_metrics = set()
    categories = set()
    for entry in contents.entries:
        if entry.task.case.category:
            categories.add(entry.task.case.category)
        for check in entry.task.checks:
            if check.spec.metric:
                assertion_metrics.add(check.spec.metric)

    settings = suite.settings.gate
    take_limits = [*TAKE_LIMITS, *assertion_metrics]
    for limits in (settings, *settings.category.values()):
        _refuse_unknown(suite, limits.min, take_limits, _METRIC)
        _refuse_unknown(suite, limits.max, take_limits, _METRIC)
    _refuse_unknown(suite, settings.tolerance, tested_metrics(assertion_metrics), _METRIC)
    _refuse_unknown(suite, settings.max_increase, CAN_INCREASE, _METRIC)
    _refuse_unknown(suite, settings.category, categories, "category")


def _refuse_unknown(suite: Suite, names: Iterable[str], known: Collection[str], noun: str) -> None:
    for name in names:
        if name not in known:
            where = shown(suite.folder / SETTINGS_FILE)
            raise InputError(f"{where}: gate: no {noun} is named {name!r}. {suggest(name, known)}")
