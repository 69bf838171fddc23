"""Refuses unknown metrics and categories in `[gate]`: a limit on a misspelt name holds nothing."""

from collections.abc import Collection, Iterable

from .._records.labels import LABEL_SCORES, is_same_label
from .._records.metrics import CAN_INCREASE, MACRO_F1, TAKE_LIMITS, tested_metrics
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
    labels = set()
    for entry in contents.entries:
        if entry.task.case.category:
            categories.add(entry.task.case.category)
        if entry.task.label:
            labels.add(entry.task.label)
        for check in entry.task.checks:
            if check.spec.metric:
                assertion_metrics.add(check.spec.metric)

    settings = suite.settings.gate
    take_limits = [*TAKE_LIMITS, *assertion_metrics]
    tested = tested_metrics(assertion_metrics)
    of_classifier = [MACRO_F1.name] if suite.settings.scoring.label else []
    if of_classifier:
        tested += [MACRO_F1.name, *LABEL_SCORES]

    _refuse_unknown(suite, settings.min | settings.max, [*take_limits, *of_classifier], _METRIC)
    for limits in settings.category.values():
        _refuse_unknown(suite, limits.min | limits.max, take_limits, _METRIC)
    for limits in settings.label.values():
        _refuse_unknown(suite, limits.min | limits.max, LABEL_SCORES, _METRIC)
    _refuse_unknown(suite, settings.tolerance, tested, _METRIC)
    _refuse_unknown(suite, settings.max_increase, CAN_INCREASE, _METRIC)
    _refuse_unknown(suite, settings.category, categories, "category")
    in_any_case = suite.own.label_in_any_case
    for name in settings.label:
        if not any(is_same_label(name, label, in_any_case=in_any_case) for label in labels):
            _refuse_unknown(suite, [name], labels, "label")


def _refuse_unknown(suite: Suite, names: Iterable[str], known: Collection[str], noun: str) -> None:
    for name in names:
        if name not in known:
            where = shown(suite.folder / SETTINGS_FILE)
            raise InputError(f"{where}: gate: no {noun} is named {name!r}. {suggest(name, known)}")
