"""A case's description and its dataset's name and version are shown, and change nothing else."""

import json

import pytest
from playwright.sync_api import expect

from pytest_genesis_eval._dashboard.outline import outline
from pytest_genesis_eval._results.artifact import CaseInfo, DatasetInfo
from pytest_genesis_eval._results.text.failure import about_lines, datasets_summary

from ..promises.test_stored import V1
from ..support.project import SAYS_OK, Project

DESCRIPTION = "<img src=x onerror=alert(1)> ``` Refunds\n::error::need a receipt\x1b[2J"
SHOWN = "Description: <img src=x onerror=alert(1)> ``` Refunds ::error::need a receipt\\x1b[2J"
SAYS_YES = [{"type": "equals", "value": "yes"}]


def write_dataset(project, description, name, version, refund_check):
    cases = [
        {"id": "refund", "description": description, "prompt": "ok", "assert": refund_check},
        {"description": description, "prompt": "ok ", "assert": SAYS_OK},
    ]
    dataset = {"name": name, "version": version, "cases": cases}
    project.suite(dataset, "[run]\nsamples = 2", 'provider = "echo"')


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    """A run in which the case `refund` fails."""
    project = Project(tmp_path_factory.mktemp("failed"), server=None)
    write_dataset(project, DESCRIPTION, "<b>support</b>", 3, SAYS_YES)
    result = project.run("--genesis-markdown=summary.md", "--genesis-html=report.html")
    assert result.code == 1, result
    return result


def test_the_artifact_has_them_as_written(failed):
    refund = failed.case("refund")
    assert refund["description"] == DESCRIPTION
    assert refund["dataset"] == {"name": "<b>support</b>", "version": "3"}


def test_a_failure_shows_them(failed):
    assert f": refund\n{SHOWN}\nDataset: <b>support</b>, version 3\nAsked: ok\n" in failed.out


def test_the_markdown_shows_them_as_text(failed):
    markdown = (failed.root / "summary.md").read_text("utf-8")
    assert f"\n  {SHOWN}\n  Dataset: <b>support</b>, version 3\n````\n" in markdown
    assert "\nDataset: \\<b\\>support\\</b\\>, version 3 (2 cases)\n" in markdown


def test_the_page_shows_them_as_text_and_draws_a_sample_when_it_is_opened(failed, page):
    page.goto((failed.root / "report.html").as_uri())
    expect(page.get_by_text("Dataset: <b>support</b>, version 3")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("<img src=x onerror=alert(1)> ``` Refunds")
    page.get_by_label("Text").fill("no such words")
    expect(page.get_by_text("0 of 2 cases")).to_be_visible()
    page.get_by_label("Text").fill("receipt")
    expect(page.get_by_text("2 of 2 cases")).to_be_visible()

    page.locator(".verdict").get_by_role("link", name="refund").click()
    expect(page.get_by_role("heading", name="Attempts")).to_have_count(1)
    expect(page.get_by_text("need a receipt")).to_be_visible()
    expect(page.get_by_text("Dataset: <b>support</b>, version 3")).to_be_visible()
    page.get_by_text("Sample 2").click()
    expect(page.get_by_role("heading", name="Attempts")).to_have_count(2)
    assert page.locator("img, b").count() == 0


def test_editing_them_changes_no_id_hash_recording_or_baseline(project):
    write_dataset(project, "First words.", "support", 1, SAYS_OK)
    assert project.run("--genesis-update-baseline").code == 0
    baseline = project.root / "cases/genesis.baseline.json"
    before = baseline.read_bytes()

    write_dataset(project, "Other words.", "help", "2.0", SAYS_OK)
    result = project.run("--genesis-update-baseline", "--genesis-mode=replay")
    assert (result.code, result.suite["calls"]["live"]) == (0, 0), result
    assert result.case("refund")["description"] == "Other words."
    assert baseline.read_bytes() == before


def case_info(**fields):
    return CaseInfo(id="a", node_id="a", file="a.json", line=1, fingerprint="f", **fields)


@pytest.mark.parametrize(
    ("fields", "lines"),
    [
        ({}, []),
        ({"description": " \n"}, []),
        ({"description": "x" * 5000}, [f"Description: {'x' * 297}..."]),
        ({"dataset": DatasetInfo(name="support")}, ["Dataset: support"]),
        ({"dataset": DatasetInfo(version="0")}, ["Dataset: version 0"]),
    ],
)
def test_only_what_is_there_is_shown(fields, lines):
    assert list(about_lines(case_info(**fields))) == lines


def test_the_summary_names_the_first_datasets():
    cases = [case_info(), *(case_info(dataset=DatasetInfo(name=name)) for name in "aabcdefg")]
    assert [line.text for line in datasets_summary(cases)] == [
        "Datasets: a (2 cases); b (1 case); c (1 case); d (1 case); e (1 case); and 2 more"
    ]


def test_a_released_artifact_is_listed_without_them():
    rows = outline(json.loads((V1 / "report.json").read_bytes()))["suites"][0]["cases"]
    assert {(row["description"], row["dataset"]) for row in rows} == {("", None)}
