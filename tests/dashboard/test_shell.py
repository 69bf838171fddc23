"""What every page has in common: the reader's place, loading, actions, outages and the token."""

import re

import httpx2
import pytest
from playwright.sync_api import expect

from pytest_genesis_eval import EvalSDK
from pytest_genesis_eval._dashboard.page import dashboard_page

from ..support.project import Project, case
from .in_process import Dashboard

LONG = "https://shop.example/" + "a1b2c3d4" * 30
LONG_ID = "order_" + "0123456789" * 9
TOKEN = "the-full-token"


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """Make a project with two runs of many cases, and records that have led to proposals."""
    project = Project(tmp_path_factory.mktemp("filled"), server=None)
    cases = [case(f"case-{number:03}", prompt="ok", tags=["short"]) for number in range(120)]
    cases.append(case(LONG_ID, prompt=LONG, description=LONG, category=LONG_ID))
    project.suite(cases, "[run]\nsamples = 1", 'provider = "echo"')
    for _ in range(2):
        project.run()
    with EvalSDK(project.root / "cases") as sdk:
        for prompt in [LONG, "first", "second"] * 3:
            project.record_id = sdk.generate(prompt, context={"userId": LONG_ID})["id"]
            sdk.record_user_action(project.record_id, "accept")
    return project


@pytest.fixture(scope="module")
def dashboard(filled):
    with Dashboard(filled) as dashboard:
        yield dashboard


def loaded(page):
    expect(page.locator("main:not([aria-busy]) > *").first).to_be_attached()


def hold(page, pattern):
    """Keeps the matching requests waiting, in the list that it returns."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def sign_in(page, token):
    page.get_by_label("GENESIS_TOKEN").fill(token)
    page.keyboard.press("Enter")


def test_back_and_a_change_keep_the_readers_place(dashboard, page):
    page.goto(f"{dashboard.url}/#/runs")
    page.locator("tbody a").first.click()
    expect(page.locator("nav [aria-current]")).to_have_text("Runs")
    page.get_by_label("Tag").select_option("short")
    page.get_by_role("button", name="Show more").last.click()
    last_case = page.get_by_role("link", name="case-119", exact=True)
    last_case.focus()
    position = page.evaluate("scrollY")
    assert position > 1000
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("case-119")
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(last_case).to_be_focused()
    expect(last_case).to_be_in_viewport()
    expect(page.get_by_label("Tag")).to_have_value("short")
    assert page.evaluate("scrollY") == position

    page.get_by_role("link", name="Compare", exact=True).click()
    side = page.locator("main select").first
    expect(page.get_by_role("heading", name="Compare", exact=True)).to_be_visible()
    side.focus()
    page.evaluate("scrollTo(0, 40)")
    with page.expect_response("**/dashboard/compare?*"):
        page.keyboard.press("ArrowUp")
    loaded(page)
    expect(side).to_be_focused()
    assert page.evaluate("scrollY") == 40


def test_loading_shows_and_a_slow_answer_replaces_nothing(dashboard, page):
    page.goto(f"{dashboard.url}/#/records")
    loaded(page)
    held = hold(page, "**/dashboard/runs*")
    with page.expect_request("**/dashboard/runs*"):
        page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.get_by_text("Loading…")).to_be_visible()
    page.get_by_role("link", name="Playground").click()
    page.get_by_label("Request").fill("typed")
    with page.expect_event("requestfinished"):
        held[0].continue_()
    expect(page.get_by_label("Request")).to_have_value("typed")
    expect(page.get_by_text("Loading…")).to_have_count(0)


def test_what_is_typed_while_a_change_loads_is_kept(dashboard, page):
    page.goto(f"{dashboard.url}/#/records")
    loaded(page)
    held = hold(page, "**/api/**")
    with page.expect_request("**/api/**"):
        page.get_by_label("User's action").select_option("accept")
    page.get_by_label("Labelled by").fill("Ad")
    held[0].continue_()
    page.unroute("**/api/**")
    loaded(page)
    page.keyboard.type("a")
    expect(page.get_by_label("Labelled by")).to_have_value("Ada")


def test_an_action_runs_once_and_fails_beside_its_button(dashboard, page):
    page.expected_errors.append("503")
    page.goto(f"{dashboard.url}/#/playground")
    page.get_by_label("Request").fill("once")
    page.keyboard.press("Enter")
    held = hold(page, "**/user-action")
    accept = page.get_by_role("button", name="Accept")
    with page.expect_request("**/user-action"):
        accept.dblclick()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Reject").click()
    [request] = held
    request.fulfill(status=503, json={"error": "The store is busy."})
    expect(page.get_by_text("The store is busy.")).to_be_in_viewport()
    expect(accept).to_be_enabled()


def test_a_stopped_server_and_a_new_token_lose_nothing(project, page):
    page.expected_errors += ["ERR_CONNECTION", "401"]
    project.suite([], model='provider = "echo"')
    with Dashboard(project) as dashboard:
        page.goto(f"{dashboard.url}/#/playground")
        page.get_by_label("Request").fill("hello")
        page.keyboard.press("Enter")
        page.get_by_label("Feedback").fill("A long thought")
        dashboard.stop()
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_text("The server does not answer.")).to_be_visible()
        page.get_by_role("link", name="Runs").click()
        expect(page.get_by_role("alert")).to_contain_text("Check that it is running")

        dashboard.start()
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
        page.go_back()
        expect(page.get_by_label("Feedback")).to_have_value("A long thought")

        dashboard.stop()
        dashboard.start(TOKEN)
        page.get_by_role("button", name="Reject").click()
        page.get_by_role("button", name="Not now").click()
        expect(page.get_by_text("Try again, and enter the new one.")).to_be_visible()
        page.get_by_role("button", name="Reject").click()
        sign_in(page, TOKEN)
        expect(page.get_by_text("Rejected.")).to_be_visible()
    with EvalSDK(project.root / "cases") as sdk:
        assert [record["userFeedback"] for record in sdk.query()] == ["A long thought"]


def test_every_page_is_behind_the_token_and_fits_a_phone(filled, dashboard, page):
    page.expected_errors.append("401")
    page.set_viewport_size({"width": 360, "height": 700})
    run = httpx2.get(f"{dashboard.url}/api/dashboard/runs").json()[0]["run"]
    pages = {
        "overview": "cases",
        "overview?source=production": "Production",
        "runs": "Runs",
        f"run?run={run}": LONG_ID,
        f"case?run={run}&id={LONG_ID}": LONG,
        "compare": "case-000",
        "records": "second",
        f"record?id={filled.record_id}": LONG_ID,
        "annotate": "Annotate",
        "playground": "Playground",
        "evolution": "with no model call",
    }
    views = set(re.findall(r"^  (\w+): \{ .*show: ", dashboard_page(), re.MULTILINE))
    assert {address.partition("?")[0] for address in pages} == views

    with Dashboard(filled, TOKEN) as dashboard:
        for address in pages:
            page.goto(f"{dashboard.url}/#/{address}")
            loaded(page)
            expect(page.locator("main h2")).to_have_text(["This server needs its token"])
        assert not [url for url in page.requests if "/api/" in url]
        sign_in(page, "a guess")
        expect(page.get_by_text("That token does not open the dashboard.")).to_be_visible()
        page.expected_errors.clear()
        sign_in(page, TOKEN)
        expect(page.get_by_role("heading", name="Evolution", exact=True)).to_be_visible()

        for address, text in pages.items():
            page.goto(f"{dashboard.url}/#/{address}")
            loaded(page)
            expect(page.locator("main")).to_contain_text(text)
            expect(page.get_by_text("This cannot be shown")).to_have_count(0)
            expect(page.locator("body > nav [aria-current]")).to_have_count(1)
            for tabs in page.locator("div.tabs").all():
                expect(tabs.locator("[aria-current]")).to_have_count(1)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, address
        assert not [url for url in page.requests if TOKEN in url]
