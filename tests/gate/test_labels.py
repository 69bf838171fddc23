"""A classifier is gated label by label."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from pytest_genesis_eval._records.labels import Labelled, label_scores

from .team import REF

SETTINGS = '[scoring]\nlabel = "label"\n'
TRUE_LABELS = ["fraud"] * 11 + ["billing"] * 149 + ["shipping"] * 140


def classifier(wrong):
    """Gives each row its true label, except for those whose numbers `wrong` has an answer for."""
    return lambda seen: wrong.get(int(seen.prompt), TRUE_LABELS[int(seen.prompt)])


# Two frauds are missed, and thirty bills are taken for parcels.
AT_FIRST = {0: "billing", 1: "billing"} | dict.fromkeys(range(11, 41), "shipping")


@pytest.fixture
def rows(team, server):
    lines = [f"{number},{label}\n" for number, label in enumerate(TRUE_LABELS)]
    team.write("cases/rows.csv", "prompt,label\n" + "".join(lines))
    team.cases(None, SETTINGS)
    server.reply = classifier(AT_FIRST)
    team.settle()
    team.prompt("Be brief.")
    return team


def test_a_rare_labels_precision_falls_while_every_case_ends_as_before(rows, server):
    server.reply = classifier(AT_FIRST | dict.fromkeys(range(11, 22), "fraud"))
    result = rows.run(*REF, "-n", "2")
    assert result.code == 1
    assert "precision of fraud: fell from 100.0% to 45.0%" in result.out
    assert result.suite["gate"]["comparison"]["metrics"]["passRate"]["change"] == 0


def test_a_rare_labels_recall_falls_though_no_case_always_fails(rows, server):
    steady = classifier(AT_FIRST | dict.fromkeys(range(11, 17), "billing"))

    def reply(seen):
        number = int(seen.prompt)
        if 2 <= number < 11 and (server.prompts.count(seen.prompt) + number) % 5 < 2:
            return "billing"
        return steady(seen)

    server.reply = reply
    result = rows.run(*REF)
    assert result.code == 1
    assert result.suite["gate"]["comparison"]["metrics"]["passRate"]["change"] > 0
    assert "recall of fraud: fell from 81.8% to " in result.out


def test_labels_take_limits_and_the_summary_has_their_matrix(team, server):
    team.write("cases/rows.csv", "prompt,label\n0,fraud\n2,fraud\n11,billing\n50,billing\n")
    limits = "[gate]\nmin = { macroF1 = 0.8 }\n[gate.label.fraud]\nmin = { recall = 0.8 }"
    team.cases(None, SETTINGS + limits)
    server.reply = classifier(AT_FIRST)
    out = team.run().out
    assert "macroF1: is 58.3%; its min is 80.0%" in out
    assert "recall: is 50.0% for fraud; its min is 80.0%" in out
    matrix = out.partition("is, and was answered")[2].splitlines()[:3]
    assert [line.split() for line in matrix] == [
        ["billing", "fraud", "(other)"],
        ["billing", "1", "0", "1"],
        ["fraud", "1", "1", "0"],
    ]

    team.cases(None, SETTINGS + "[gate.label.frad]\nmin = { recall = 0.8 }")
    assert "Did you mean 'fraud'?" in team.run().out


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.text("abcd", min_size=1, max_size=3)), min_size=1)
)
def test_the_scores_equal_scikit_learns(cases):
    ours = label_scores([Labelled(label, list(answers)) for label, answers in cases])
    samples = [(label, one, 1 / len(answers)) for label, answers in cases for one in answers]
    true, answered, weights = zip(*samples, strict=True)
    labels = sorted(set(true))
    options = {"labels": labels, "sample_weight": weights, "zero_division": 0}

    theirs = metrics.precision_recall_fscore_support(true, answered, average=None, **options)
    for label, expected in zip(labels, zip(*theirs, strict=True), strict=True):
        score = ours.by_label[label]
        found = (score.precision or 0, score.recall, score.f1, score.cases)
        assert found == pytest.approx(expected, abs=1e-4)
    macro = metrics.f1_score(true, answered, average="macro", **options)
    assert ours.macro_f1 == pytest.approx(macro, abs=1e-4)
