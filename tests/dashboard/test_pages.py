"""These tests use the dashboard and the one-file report in real Chromium."""

import json

import pytest
from playwright.sync_api import expect

from pytest_genesis_eval import EvalSDK

from ..support.project import case, floor
from ..support.server import calling, in_turn
from ..support.serving import serving

MARKUP = '</script><img src=x onerror="alert(1)">夏日'
GOOD = [floor("a", 1, content="夏日特卖")]


@pytest.fixture
def blocked(project, server):
    """Make a baseline, and then a run in which the case `title` breaks."""
    cases = [
        {
            "id": name,
            "prompt": f"{name} {MARKUP}",
            "currentConfig": [],
            "category": name,
            "tags": ["zh"],
            "expectedResult": {"properties": {"content": "夏日特卖"}},
        }
        for name in ("title", "other")
    ]
    project.suite(cases, 'preset = "page"')
    server.reply = GOOD
    project.run("--genesis-update-baseline")
    bad = [
        floor("a", 1, content=MARKUP, color="red"),
        floor("b", 2, src=f"{server.url}/photo.png"),
        floor("c", 5, text="Go", link="javascript:alert(1)"),
    ]
    server.reply = lambda seen: bad if seen.body and seen.prompt.startswith("title") else GOOD
    assert project.run("--genesis-mode=live", "--genesis-html=report.html").code == 1
    return project


def find_why(page):
    """Go from a blocked run's page to the case that broke, and check what both show."""
    expect(page.get_by_role("heading", level=1)).to_contain_text("Gate: fail. The merge is blocked")
    page.get_by_label("Category").select_option("other")
    page.reload()
    expect(page.get_by_text("1 of 2 cases")).to_be_visible()
    page.locator(".verdict").get_by_role("link", name="title").click()
    expect(page.get_by_text("passed 10 of 10 in the baseline")).to_be_visible()
    expect(page.locator(".removed", has_text='"content": "夏日特卖"').first).to_be_visible()
    expect(
        page.locator(".removed", has_text='"color": "red"').locator("mark").first
    ).to_contain_text("#RRGGBB")
    expect(page.locator(".page").get_by_text(MARKUP).first).to_be_visible()
    assert page.locator("img, a:not([href^='#/'])").count() == 0
    assert not any("photo.png" in url for url in page.requests)


def test_finding_why_a_run_was_blocked(blocked, page):
    with serving(blocked) as api:
        page.goto(str(api.base_url))
        expect(page.locator("svg .blocked")).to_have_count(2)
        page.get_by_role("link", name="The run of").click()
        expect(page.locator(".history").first).to_have_text("●✕")
        find_why(page)
        with page.expect_request("**/photo.png"):
            page.get_by_role("button", name="Load").first.click()
        page.get_by_role("link", name="Compare").click()
        expect(page.locator(".pairs tbody tr").first).to_contain_text("titleworse in B")


def test_the_report_is_one_file_that_needs_no_network(blocked, page):
    page.goto((blocked.root / "report.html").as_uri())
    find_why(page)
    assert all(url.startswith("file:") for url in page.requests)


def test_a_metric_is_shown_by_its_record_and_not_by_its_name(project, page):
    says_ok = {"type": "equals", "value": "ok", "metric": "refundRate"}
    project.suite([case("a", **{"assert": [says_ok]})])
    project.run("--genesis-update-baseline")
    project.run("--genesis-html=report.html")
    page.goto((project.root / "report.html").as_uri())
    expect(page.locator(".tile").first).to_contain_text("Pass rate100.0%")
    expect(page.get_by_role("row", name="passRate")).to_contain_text("100.0%")
    expect(page.get_by_role("row", name="refundRate")).not_to_contain_text("%")


def test_annotating_by_keyboard_and_promoting(project, server, page):
    project.suite([], 'preset = "page"')
    server.reply = GOOD
    with EvalSDK(project.root / "cases") as sdk, serving(project) as api:
        rejected, plain = (
            sdk.generate(prompt, [])["id"] for prompt in ("first request", "second request")
        )
        sdk.record_user_action(rejected, "reject")
        page.goto(f"{api.base_url}/#/annotate")
        page.get_by_label("Your name").fill("Ann")
        page.keyboard.press("Enter")
        expect(page.get_by_text("first request").first).to_be_visible()
        page.get_by_role("button", name="Save as a case").click()
        expect(page.get_by_role("status").last).to_contain_text('"not-matches"')
        page.reload()
        expect(page.get_by_text("first request").first).to_be_visible()
        page.keyboard.type("512no, 错\n")
        expect(page.get_by_text("second request").first).to_be_visible()
        expect(page.get_by_role("row", name="Correctness 1 100.0%")).to_be_visible()
        page.keyboard.type("444\n")
        expect(page.get_by_text("0 of 2 unlabelled")).to_be_visible()
        [scores] = sdk.get_record(rejected)["humanEval"]
        assert [scores[key] for key in ("correctness", "intentMatch", "quality", "comments")] == [
            5,
            1,
            2,
            "no, 错",
        ]
        assert sdk.get_record(plain)["humanEval"][0]["quality"] == 4
    assert "1 failed" in project.run().last_line


def test_the_playground_behind_a_token(project, server, page):
    project.suite([], 'preset = "page"')
    project.env["GENESIS_TOKEN"] = "the-full-token"
    server.reply = in_turn(GOOD, [])
    edited = [floor("a", 1, content="edited")]
    with serving(project) as api, EvalSDK(project.root / "cases") as sdk:
        page.goto(f"{api.base_url}/#/playground")
        page.get_by_label("GENESIS_TOKEN").fill("the-full-token")
        page.keyboard.press("Enter")
        for action, said in (
            ("Accept", "Accepted."),
            ("Reject", "Rejected."),
            ("Accept my edit", "Saved with"),
        ):
            page.get_by_label("Request").fill(action)
            page.keyboard.press("Enter")
            if action == "Accept my edit":
                page.get_by_text("Edit", exact=True).click()
                page.get_by_label("The draft").fill(json.dumps(edited))
            page.get_by_role("button", name=action).click()
            expect(page.get_by_text(said)).to_be_visible()
        page.get_by_role("link", name="See its record").click()
        expect(page.get_by_role("heading", name="What the user changed")).to_be_visible()
        page.goto(f"{api.base_url}/#/overview?source=production")
        expect(page.locator(".tile").first).to_contain_text("33.3%")
        modified, rejected, accepted = sdk.query()
    assert [r["userAction"] for r in (modified, rejected, accepted)] == [
        "modify",
        "reject",
        "accept",
    ]
    assert (modified["finalConfig"], rejected["currentConfig"]) == (edited, GOOD)
    assert [event["event"] for event in rejected["events"]] == [
        "ai_generation_completed",
        "ai_draft_rejected",
    ]
    assert accepted["reviewDuration"] > 0


def test_empty_pages_say_what_to_run_and_fit_a_narrow_window(project, page):
    project.suite([])
    page.set_viewport_size({"width": 360, "height": 700})
    with serving(project) as api:
        for view, command in (
            ("overview", "pytest cases"),
            ("records", "genesis-eval records import"),
            ("runs", "pytest cases"),
            ("annotate", "genesis-eval records import"),
            ("compare", "--genesis-variant"),
        ):
            page.goto(f"{api.base_url}/#/{view}")
            expect(page.locator("pre")).to_contain_text(command)
            assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_deciding_on_a_proposal(project, server, page):
    project.suite([], 'preset = "page"')
    server.reply = GOOD
    with EvalSDK(project.root / "cases") as sdk:
        for _ in range(3):
            sdk.record_user_action(sdk.generate(MARKUP, [])["id"], "accept")
    with serving(project) as api:
        page.goto(f"{api.base_url}/#/evolution")
        expect(page.get_by_text("accepted answer × 3")).to_be_visible()
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("button", name="Revert").click()
        expect(page.locator(".badge", has_text="reverted")).to_have_count(2)


def test_the_report_shows_a_conversation_and_where_it_went_wrong(project, server, page):
    sequence = {"type": "tool-sequence", "value": ["get", "pay"]}
    turns = [{"prompt": "Hello"}, {"prompt": "Pay it", "assert": [sequence]}]
    project.suite(
        {"id": "talk", "turns": turns, "toolResults": [{"name": "pay", "result": MARKUP}]}
    )
    server.reply = in_turn("Hi.", calling("pay", {"order": "A17"}), "Paid.")
    assert project.run("--genesis-html=report.html").code == 1
    page.goto((project.root / "report.html").as_uri())
    page.locator(".verdict").get_by_role("link", name="talk").click()
    expect(page.get_by_role("heading", name="Turn 1", exact=True)).to_be_visible()
    second = page.locator("section", has=page.get_by_role("heading", name="Turn 2 failed")).last
    for text in ("get was not called", 'pay {"order":"A17"}', MARKUP, "Step 2, the answer"):
        expect(second.get_by_text(text).first).to_be_visible()
    expect(page.locator("pre", has_text="expected  |  called")).to_be_visible()
