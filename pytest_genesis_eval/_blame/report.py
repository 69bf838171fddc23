"""Writes what blame found: for people, for programs and for GitHub's view of a diff."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._gate.traits import LONGER, Trait, phrase
from .._results.text.github import annotation, as_many_as_shown
from .._results.text.parts import Code, Line, ReportPart, listed, plural
from .._util.files import path_from
from .blame import Blame, CaseBlame, Conclusion, Culprit
from .changes import Change
from .edits import Edit
from .search import Proof

_CASES_LISTED = 20
_PASSED = {
    "all-checks": "passed",
    "reliable-checks": "its reliable checks held",
    "earlier-checks": "its checks from before your changes held",
}
_HEADINGS: dict[Conclusion, str] = {
    "drifted": "The {drifter} has drifted, and your changes are not to blame. These cases were "
    "reliable in the baseline, and now fail with the prompt and model of {earlier} too:",
    "application": "The prompt of these cases lives in the application, and the baseline of "
    "{earlier} does not have it. Set model.record_calls, and update the baseline there:",
    "elsewhere": "With every edit of the instructions undone, these cases still fail and leave "
    "the baseline's steps. The cause is elsewhere in the code, in its data, or in a part of a "
    "prompt that varies with the case:",
    "drifted-or-elsewhere": "With every edit of the instructions undone, these cases still fail. "
    "The cause is elsewhere in the code, or the {drifter} has drifted:",
    "drifted-or-own-file": "These cases fail with the prompt of {earlier} too. Either the "
    "{drifter} has drifted, or the application reads the prompt's file itself, and then it cannot "
    "be split:",
    "fails-earlier": "These cases behave in the new way with the prompt of {earlier} too, so no "
    "edit is named. The model may have drifted, or the cause is outside the prompt:",
    "edited-case": "These cases fail with the prompt of {earlier}, but their inputs or checks "
    "have changed since the baseline. The schema, the judge and the tools' code count as checks:",
    "never-reliable": "These cases fail with the prompt of {earlier} too, and no baseline has "
    "them as reliable. So nothing shows that they ever worked:",
    "passes": "These cases mostly pass now, so there is nothing to search for. If pytest still "
    "blocks on their recorded replies, run it with --genesis-mode refresh:",
    "unsettled": "The evidence does not settle these cases, so no culprit is named:",
    "error": "These cases could not be measured, so no culprit is named:",
}
_DRIFT_OR_AN_OLDER_CHANGE = (
    "Your changes are not to blame: these cases fail with the prompt and model of {earlier} too. "
    "The baseline was drawn with another prompt or model, so either the {drifter} has drifted or "
    "an older change broke them:"
)


def blame_report(blame: Blame, source: str, functions: Sequence[str]) -> Iterator[ReportPart]:
    """Reports the culprits and then every other case. `source` says how the cases were chosen."""
    earlier = blame.earlier.name
    yield Line(f"Blame: {plural(len(blame.changes.listed), 'change')} since {earlier}", "title")
    yield Line(source)
    if blame.left_out:
        yield Line(
            "Blame searches only those with the clearest loss, so a change may break more than it "
            f"lists. It passed over {plural(len(blame.left_out), 'case')}; --case searches any."
        )
    if not blame.cases and not functions and not blame.stopped_by:
        yield Line("Blame found no case to search. You can name one with --case.")
    for culprit in blame.culprits:
        place = _place(blame, culprit.change[0])
        yield Line(f"{place} {_harm(blame, culprit)}:", "bad")
        yield Code(_diff(blame, culprit.change))
        yield listed(_evidence(blame, culprit), _CASES_LISTED)

    drifter = "model or the judge" if blame.has_judge else "model"
    for conclusion, heading in _HEADINGS.items():
        cases = [one for one in blame.conclusions if one.conclusion == conclusion]
        if conclusion == "drifted" and not all(
            blame.has_baseline_of_earlier(one.case) for one in cases
        ):
            heading = _DRIFT_OR_AN_OLDER_CHANGE
        if cases:
            yield Line(heading.format(earlier=earlier, drifter=drifter), "warning")
            yield listed([_case_line(one, earlier) for one in cases], _CASES_LISTED)
    if functions:
        yield Line("These are test functions, which only pytest can run:")
        yield listed(functions, _CASES_LISTED)
    if blame.open_cases:
        yield Line("The search was stopped before it had settled these cases:", "warning")
        yield listed([case.title for case in blame.open_cases], _CASES_LISTED)


def blame_json(blame: Blame, root: Path) -> dict[str, Any]:
    """Returns what `--json` prints. Its paths start from the project's root."""

    def place(change: Change) -> dict[str, Any]:
        found = blame.place_of(change[0])
        if isinstance(found, str):
            return {"file": None, "line": None, "part": found}
        return {"file": path_from(root, found.path), "line": found.line}

    culprits = []
    for culprit in blame.culprits:
        cases = [one.case.id for one, _ in culprit.proofs]
        written = place(culprit.change) | {"diff": _diff(blame, culprit.change), "cases": cases}
        partners = sorted({one for _, proof in culprit.proofs for one in proof.together_with})
        if partners:
            written["togetherWith"] = [place(blame.changes.listed[one]) for one in partners]
        culprits.append(written)
    drifted = [one.case.id for one in blame.conclusions if one.conclusion == "drifted"]
    result: dict[str, Any] = {"culprits": culprits, "drifted": drifted}
    unexplained = [
        one.case.id for one in blame.conclusions if one.conclusion not in ("culprits", "drifted")
    ]
    unexplained += [case.id for case in blame.open_cases]
    if unexplained:
        result["unexplained"] = unexplained
    if blame.left_out:
        result["notSearched"] = [case.id for case in blame.left_out]
    return result


def blame_annotations(blame: Blame) -> list[str]:
    """Lists the workflow commands that mark the culprits' lines. Outside Actions there are none."""
    return as_many_as_shown(
        annotation(
            *place,
            f"This change {_harm(blame, culprit)}",
            "\n".join(_evidence(blame, culprit)),
        )
        for culprit in blame.culprits
        if not isinstance(place := blame.place_of(culprit.change[0]), str)
    )


def _harm(blame: Blame, culprit: Culprit) -> str:
    cases = plural(len(culprit.proofs), "case")
    if culprit.proofs[0][0].case.departure:  # Only the clearest examples are searched.
        return f"alters the answers of at least {cases}"
    return f"breaks at least {cases}" if blame.left_out else f"breaks {cases}"


def _place(blame: Blame, edit: Edit) -> str:
    place = blame.place_of(edit)
    return f"an edit of {place}" if isinstance(place, str) else str(place)


def _diff(blame: Blame, change: Change) -> str:
    first, *others = change
    return "\n".join([first.diff, *(f"@@ {_place(blame, one)}\n{one.diff}" for one in others)])


def _evidence(blame: Blame, culprit: Culprit) -> list[str]:
    return [_proof_line(blame, one, proof) for one, proof in culprit.proofs]


def _proof_line(blame: Blame, concluded: CaseBlame, proof: Proof) -> str:
    line = f"{_passed(concluded)} with it {proof.with_it}, without it {proof.without_it}"
    partners = [_place(blame, blame.changes.listed[one][0]) for one in sorted(proof.together_with)]
    if partners:
        line += f"; it breaks only together with {' and '.join(partners)}"
    return line


def _passed(one: CaseBlame) -> str:
    if not (departure := one.case.departure):
        return f"{one.case.title}: {_PASSED[one.judged_by]}"
    trait = Trait(*departure.trait)
    if trait.kind == "length":
        side = "over" if trait == LONGER else "at most"
        trait = Trait("length", f"{side} {departure.length:,} characters")
    return f"{one.case.title} {phrase(trait, is_gain=departure.is_gain, of_one=True)}: as before"


def _case_line(one: CaseBlame, earlier: str) -> str:
    if one.error:
        return f"{one.case.title}: {one.error}"
    if one.result is None:
        return one.case.title
    line = f"{_passed(one)} {one.result.earlier} with the prompt of {earlier}"
    if one.result.now:
        line += f", and {one.result.now} with yours"
    return "\n  ".join([line, *one.first_difference])
