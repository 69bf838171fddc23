"""Says how many samples a case starts with, in a run and in a new baseline."""

from .standard import CaseStandard, Standard

# One sample a case leaves a small suite blind. docs/statistics.md has what these numbers buy.
_SAMPLES_OF_A_SUITE = 50
_MOST_SAMPLES_OF_A_CASE = 5
_SAMPLES_OF_A_BASELINE = 100
_MOST_SAMPLES_OF_A_LINE = 10
_SAMPLES_OF_A_ROWS_LINE = 2


def least_samples(standard: Standard, case: CaseStandard, asked: int, *, in_update: bool) -> int:
    """Returns the samples without which a case is not measured. The run has `asked` for so many."""
    of_rules = [rules.samples or 1 for rules in (case.rules, case.at_ref) if rules]
    if not in_update:
        return max([asked, *of_rules])
    of_line = _SAMPLES_OF_A_ROWS_LINE if case.is_together else standard.settings.baseline_samples
    return max([asked, of_line, *of_rules])


def samples_in_small_baseline(standard: Standard, case: CaseStandard) -> int:
    """Returns how many samples a line should have, so that the whole baseline has enough."""
    if case.is_together or "baseline_samples" in standard.settings.model_fields_set:
        return 0
    return min(round(_SAMPLES_OF_A_BASELINE / standard.cases_alone), _MOST_SAMPLES_OF_A_LINE)


def samples_in_small_run(standard: Standard, case: CaseStandard) -> int:
    """Returns how many samples a case with changed requests should have, for the run to see."""
    if case.is_together:
        return 0
    wanted = round(_SAMPLES_OF_A_SUITE / standard.cases_alone)
    return min(wanted, _MOST_SAMPLES_OF_A_CASE, standard.settings.max_samples)
